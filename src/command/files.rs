//! Reads inputs, and writes outputs so that a file appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, IoSlice, Read, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use spv_translate::Format;

use super::diagnostics::Refusal;

fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub type Bytes = Box<dyn Deref<Target = [u8]>>;

pub fn read(path: &Path) -> Result<Bytes> {
    if is_standard_stream(path) {
        let mut bytes = Vec::new();
        return io::stdin()
            .read_to_end(&mut bytes)
            .map(|_| Box::new(bytes) as Bytes)
            .context("cannot read standard input");
    }
    #[cfg(target_os = "linux")]
    if let Some(bytes) = super::linux::read_large(path) {
        return Ok(Box::new(bytes));
    }
    fs::read(path)
        .map(|bytes| Box::new(bytes) as Bytes)
        .with_context(|| format!("cannot read {}", path.display()))
}

/// What a RON file holds, if a flag names one.
pub fn read_ron<T>(
    path: &Option<PathBuf>,
    parse: fn(&str) -> spv_translate::Result<T>,
) -> Result<Option<T>> {
    let Some(path) = path else { return Ok(None) };
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Some(parse(&text).map_err(|error| Refusal::new(&error, path, text.as_bytes()))?))
}

pub fn format_of(path: &Path) -> Option<Format> {
    Format::from_name(path.extension()?.as_encoded_bytes())
}

/// `None` and `-` are standard output.
pub fn write(path: Option<&Path>, pieces: &[Vec<u8>]) -> Result<()> {
    match path.filter(|path| !is_standard_stream(path)) {
        Some(path) => {
            replace(path, pieces).with_context(|| format!("cannot write {}", path.display()))
        }
        None => write_pieces(&mut io::stdout().lock(), pieces)
            .context("cannot write to standard output"),
    }
}

fn replace(path: &Path, pieces: &[Vec<u8>]) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        // A device or a pipe must stay what it is.
        return write_pieces(&mut File::create(path)?, pieces);
    }
    let path = behind_links(path);
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Opened by us, so that it gets the permissions of any new file and not private ones.
    let mut new = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    write_pieces(new.as_file_mut(), pieces)?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions())?;
        #[cfg(target_os = "linux")]
        if super::linux::exchange(new.path(), &path) {
            return new.close();
        }
    }
    new.persist(path).map(drop).map_err(|failure| failure.error)
}

/// Where a symbolic link leads, even if nothing is there yet.
fn behind_links(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let follow = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS).last().unwrap_or_default()
}

fn write_pieces(out: &mut impl Write, pieces: &[Vec<u8>]) -> io::Result<()> {
    let mut slices: Vec<IoSlice> =
        pieces.iter().filter(|piece| !piece.is_empty()).map(|piece| IoSlice::new(piece)).collect();
    let mut rest = &mut slices[..];
    while !rest.is_empty() {
        match out.write_vectored(rest) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut rest, written),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    out.flush()
}
