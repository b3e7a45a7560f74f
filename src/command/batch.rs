//! Translates many files side by side.
//!
//! Ensures: a file that fails stops no other, and no output replaces another or another's input.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use indicatif::ProgressBar;
use rayon::prelude::*;
use spv_translate::{Action, Draft, Format};
use walkdir::WalkDir;

use super::task::Task;
use super::{complaint, files, tell};

struct Item {
    /// As the user would spell it.
    input: PathBuf,
    /// The same file, by its one true path.
    identity: PathBuf,
    /// Within the output folder.
    output: PathBuf,
    format: Option<Format>,
}

impl Item {
    /// Prints all first, so that a refusal leaves no subfolder behind, and so that no thread takes
    /// up another file while it holds back signals.
    fn save(&self, output: &Path, draft: &mut Draft) -> Result<()> {
        draft.print()?;
        if let Some(parent) = output.parent().filter(|_| self.output.components().count() > 1) {
            fs::create_dir_all(parent)
                .with_context(|| format!("cannot make {}", parent.display()))?;
        }
        files::write(Some(output), draft)
    }
}

pub fn run(task: &Task, inputs: &[PathBuf], folder: &Path, format: Option<Format>) -> Result<()> {
    let real_folder = (fs::create_dir_all(folder).and_then(|()| folder.canonicalize()))
        .with_context(|| format!("cannot make {}", folder.display()))?;
    let plan = Plan { action: &task.action, format, real_folder };
    let mut items: Vec<Result<Item>> = inputs.iter().flat_map(|it| plan.items_of(it)).collect();
    let mut seen = HashSet::new();
    items.retain(|item| {
        item.as_ref().map_or(true, |it| seen.insert((it.identity.clone(), it.output.clone())))
    });
    let claims = plan.claims(&items);

    let progress = ProgressBar::new(items.len() as u64);
    let succeeds = |item: &Result<Item>| {
        let mut lines = Vec::new();
        let outcome = item.as_ref().map_err(complaint).and_then(|item| {
            let told = |line| lines.push(format!("{}: {line}", item.input.display()));
            let output = folder.join(&item.output);
            (plan.check_claims(item, &output, &claims))
                .and_then(|()| {
                    task.run(&item.input, item.format, |it| item.save(&output, it), told)
                })
                .map_err(|error| complaint(&error))
        });
        let is_done = outcome.is_ok();
        lines.extend(outcome.err());
        if !lines.is_empty() {
            progress.suspend(|| tell(lines.join("\n")));
        }
        progress.inc(1);
        is_done
    };
    let done = items.par_iter().with_max_len(4).filter(|item| succeeds(item)).count();
    progress.finish_and_clear();
    let summary = format!("{done} of {} files written to {}", items.len(), folder.display());
    if done < items.len() {
        bail!("{} failed; {summary}", items.len() - done);
    }
    tell(summary);
    Ok(())
}

struct Plan<'a> {
    action: &'a Action,
    format: Option<Format>,
    real_folder: PathBuf,
}

/// For each path, the items that read or write it.
type Claims<'a> = HashMap<PathBuf, Vec<&'a Item>>;

impl Plan<'_> {
    /// A file keeps its name, and a file in a folder its path below that folder.
    fn items_of(&self, input: &Path) -> Vec<Result<Item>> {
        let unreadable = || format!("cannot read {}", input.display());
        let real = match input.canonicalize().with_context(unreadable) {
            Ok(real) => real,
            Err(error) => return vec![Err(error)],
        };
        if !real.is_dir() {
            let name = Path::new(input.file_name().unwrap_or_default());
            return vec![Ok(self.item(input.into(), real, name))];
        }
        // An output folder inside the input holds the results of an earlier run.
        let walk = WalkDir::new(&real).min_depth(1).sort_by_file_name().into_iter();
        let mut items = Vec::new();
        for found in walk.filter_entry(|entry| entry.path() != self.real_folder) {
            match found.with_context(unreadable) {
                Ok(file) if file.file_type().is_dir() || !self.takes(file.path()) => {}
                Ok(file) => {
                    let below = file.path().strip_prefix(&real).unwrap_or(file.path());
                    let linked = file.path_is_symlink().then(|| file.path().canonicalize().ok());
                    let identity = linked.flatten().unwrap_or_else(|| file.path().into());
                    items.push(Ok(self.item(input.join(below), identity, below)));
                }
                Err(error) => items.push(Err(error)),
            }
        }
        if items.is_empty() {
            items.push(Err(anyhow!("{} holds no file that this action reads", input.display())));
        }
        items
    }

    fn takes(&self, path: &Path) -> bool {
        let (reads_ir, reads_spirv) = match self.action {
            Action::ToSpirv | Action::Analyze(_) => (true, false),
            Action::FromSpirv | Action::ListSpecConstants | Action::Report => (false, true),
            Action::Rewrite(_) | Action::RoundTrip => (true, true),
        };
        match files::format_of(path) {
            Some(Format::Text | Format::Bitcode) => reads_ir,
            Some(Format::Binary | Format::Assembly) => reads_spirv,
            _ => false,
        }
    }

    fn item(&self, input: PathBuf, identity: PathBuf, name: &Path) -> Item {
        let as_format = |usual: Option<Format>| {
            let format = self.format.or(usual);
            (format.map_or_else(|| name.into(), |it| name.with_extension(it.name())), format)
        };
        let (output, format) = match self.action {
            Action::ToSpirv => as_format(Some(Format::Binary)),
            Action::FromSpirv => as_format(Some(Format::Text)),
            Action::Rewrite(_) => as_format(files::format_of(name)),
            _ => (name.with_extension("txt"), None),
        };
        Item { input, identity, output, format }
    }

    fn claims<'a>(&self, items: &'a [Result<Item>]) -> Claims<'a> {
        let mut claims = Claims::new();
        for item in items.iter().flatten() {
            for path in [self.real_folder.join(&item.output), item.identity.clone()] {
                claims.entry(as_compared(path)).or_default().push(item);
            }
        }
        claims
    }

    fn check_claims(&self, item: &Item, output: &Path, claims: &Claims) -> Result<()> {
        let claimants = &claims[&as_compared(self.real_folder.join(&item.output))];
        if let Some(other) = claimants.iter().find(|&&other| !std::ptr::eq(other, item)) {
            bail!(
                "{} would be written to {}, which {} needs too; translate them into separate folders",
                item.input.display(),
                output.display(),
                other.input.display()
            );
        }
        Ok(())
    }
}

/// The usual file systems of macOS and Windows ignore case.
fn as_compared(path: PathBuf) -> PathBuf {
    if cfg!(any(target_os = "macos", windows)) {
        path.to_string_lossy().to_lowercase().into()
    } else {
        path
    }
}
