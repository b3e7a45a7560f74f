//! Reads inputs, and writes outputs so that a file appears whole or not at all.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use spv_translate::ir::limits::INPUT_BYTES;
use spv_translate::{Draft, Format};

use super::diagnostics::Refusal;

fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What a file holds.
pub enum Input {
    /// A large file, which can be read again.
    #[cfg(target_os = "linux")]
    Pages(super::linux::Pages),
    Bytes(Vec<u8>),
}

pub fn read(path: &Path) -> Result<Input> {
    if is_standard_stream(path) {
        return read_stream(io::stdin(), 0).context("cannot read standard input");
    }
    read_file(path).with_context(|| format!("cannot read {}", path.display()))
}

fn read_file(path: &Path) -> io::Result<Input> {
    let file = File::open(path)?;
    let len = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
    if len > INPUT_BYTES {
        return Err(io::Error::other(format!("it is over the limit of {INPUT_BYTES} bytes")));
    }
    #[cfg(target_os = "linux")]
    if let Some(pages) = super::linux::read_large(&file, len) {
        return Ok(Input::Pages(pages));
    }
    read_stream(file, len)
}

/// An endless stream is cut just past the limit, for the job to refuse.
fn read_stream(stream: impl Read, expected_len: usize) -> io::Result<Input> {
    let mut bytes = Vec::with_capacity(expected_len + 1);
    stream.take(INPUT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(Input::Bytes(bytes))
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
pub fn write(path: Option<&Path>, draft: &mut Draft) -> Result<()> {
    // Opening `/dev/stdout` anew would empty a file that the shell appends to.
    match path.filter(|&path| !is_standard_stream(path) && path != "/dev/stdout") {
        Some(path) => {
            replace(path, draft).with_context(|| format!("cannot write {}", path.display()))
        }
        None => {
            draft.print()?;
            write_draft(io::stdout(), draft).context("cannot write to standard output")
        }
    }
}

fn replace(path: &Path, draft: &mut Draft) -> Result<()> {
    let old = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        found => Some(found?),
    };
    let is_replaceable = old.as_ref().is_none_or(Metadata::is_file);
    let Some(path) = behind_links(path).filter(|_| is_replaceable) else {
        // A device, a pipe or a file that our parent holds open must stay what it is.
        draft.print()?;
        return write_draft(File::create(path)?, draft);
    };
    // Only threads gain from writing text while they print it.
    let printed = if rayon::current_thread_index().is_some() { &[] } else { draft.print()? };
    #[cfg(unix)]
    let len = printed.iter().map(Vec::len).sum();
    let write = || write_and_rename(&path, old, draft);
    #[cfg(unix)]
    let write = || super::interrupts::held_back(len, write);
    write()
}

fn write_and_rename(path: &Path, old: Option<Metadata>, draft: &Draft) -> Result<()> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Opened by us, so that it gets the permissions of any new file and not private ones.
    let mut new = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    write_draft(new.as_file_mut(), draft)?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions())?;
        #[cfg(target_os = "linux")]
        if super::linux::exchange(new.path(), path) {
            return Ok(new.close()?);
        }
    }
    new.persist(path).map(drop).map_err(|failure| failure.error.into())
}

/// Where a symbolic link leads, even if nothing is there yet; `None` if to a file descriptor.
fn behind_links(path: &Path) -> Option<PathBuf> {
    const MOST_LINKS: usize = 40;
    let follow = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    let is_descriptor = |path: &Path| {
        path.parent()
            .is_some_and(|it| it == "/dev/fd" || it.starts_with("/proc") && it.ends_with("fd"))
    };
    let mut steps = std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS);
    steps.try_fold(PathBuf::new(), |_, step| (!is_descriptor(&step)).then_some(step))
}

/// A larger write makes the kernel cache the file in larger blocks, which are slow to come by.
const WRITE_BYTES: usize = 64 << 10;

/// Requires: a draft that goes where it cannot be taken back has been printed.
fn write_draft(out: impl Write + Send, draft: &Draft) -> Result<()> {
    let mut out = BufWriter::new(out);
    draft.stream(|piece| {
        anyhow::Ok(piece.chunks(WRITE_BYTES).try_for_each(|it| out.write_all(it))?)
    })?;
    Ok(out.flush()?)
}
