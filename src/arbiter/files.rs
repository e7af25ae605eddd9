//! Reads one folder, and nothing outside it. Text comes out with its secrets masked.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, open, openat};
use serde_json::json;
use walkdir::{DirEntry, WalkDir};

use crate::effects::{self, Role};
use crate::flow::{Content, Flow};
use crate::redact::{Redacted, redact};

const LARGEST_FILE: u64 = 1 << 20;
/// Folders that a walk does not enter. A path into one can still be asked for.
const BULKY: [&str; 5] = ["node_modules", "target", ".venv", "venv", "__pycache__"];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// One message for both, so that it tells nothing of what exists outside.
    #[error("there is no such path inside the project, and nothing outside it can be read")]
    Outside,
    #[error("it may hold secrets or private data, so it is not shown")]
    Private,
    #[error("it is not a text file of at most 1 MiB")]
    NotText,
}

pub struct Folder {
    root: PathBuf,
    owner_home: PathBuf,
    sluice_home: PathBuf,
}

impl Folder {
    /// `None` where `root` is missing, or is the owner's home or above it, which is no project.
    pub fn new(root: &Path, owner_home: &Path, sluice_home: &Path) -> Option<Self> {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
        let (root, owner_home) = (root.canonicalize().ok()?, real(owner_home));
        let is_project = root.is_dir() && !owner_home.starts_with(&root);
        is_project.then(|| Self { root, owner_home, sluice_home: real(sluice_home) })
    }

    /// All of a file, masked as a whole so that no part of it can show half a secret.
    pub fn read(&self, path: &Path) -> Result<Redacted, Refusal> {
        let file = self.open(&self.resolve(path)?).map_err(|_| Refusal::Outside)?;
        let mut bytes = Vec::new();
        let is_text = file.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_FILE)
            && file.take(LARGEST_FILE).read_to_end(&mut bytes).is_ok()
            && !bytes.contains(&0);
        let text = || redact(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'));
        is_text.then(text).ok_or(Refusal::NotText)
    }

    /// What is at or below `path`, down to `depth`, by name. No link is followed.
    pub fn walk(
        &self,
        path: &Path,
        depth: usize,
    ) -> Result<impl Iterator<Item = DirEntry>, Refusal> {
        let walk = WalkDir::new(self.resolve(path)?).max_depth(depth).sort_by_file_name();
        let is_wanted = move |entry: &DirEntry| {
            let is_entered = entry.file_type().is_dir() && (1..depth).contains(&entry.depth());
            let is_bulky = BULKY.iter().any(|name| entry.file_name() == *name);
            !(is_entered && (is_bulky || self.is_private(entry.path())))
        };
        Ok(walk.into_iter().filter_entry(is_wanted).flatten())
    }

    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    fn resolve(&self, path: &Path) -> Result<PathBuf, Refusal> {
        let real = self.root.join(path).canonicalize().ok();
        let real = real.filter(|real| real.starts_with(&self.root)).ok_or(Refusal::Outside)?;
        if self.is_private(&real) { Err(Refusal::Private) } else { Ok(real) }
    }

    /// A file of secrets may hold some that redaction cannot recognise.
    fn is_private(&self, path: &Path) -> bool {
        let input = json!({ "file_path": path.to_string_lossy() });
        let read =
            Flow::new(Content::Call { tool: "Read".into(), input }, &self.root, &self.owner_home);
        let is_private = |role| matches!(role, Role::Secret | Role::Access | Role::Personal);
        path.starts_with(&self.sluice_home)
            || self.relative(path).iter().any(|name| name.eq_ignore_ascii_case(".git"))
            || effects::analyze(&read).effects.iter().any(|effect| is_private(effect.role))
    }

    /// Opens a resolved path one name at a time, so that a link put in its way since is refused.
    fn open(&self, real: &Path) -> io::Result<File> {
        // Opening a pipe would block.
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let root = open(&self.root, flags, Mode::empty())?;
        let mut names = self.relative(real).iter();
        Ok(names.try_fold(root, |folder, name| openat(folder, name, flags, Mode::empty()))?.into())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_link_that_appears_after_the_check_is_not_followed() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |path: &str| scratch.path().join(path);
        for folder in ["project/docs", "outside"] {
            fs::create_dir_all(at(folder)).unwrap();
            fs::write(at(folder).join("notes"), folder).unwrap();
        }
        let folder = Folder::new(&at("project"), scratch.path(), &at("sluice")).unwrap();
        let checked = folder.resolve("docs/notes".as_ref()).unwrap();
        assert!(folder.open(&checked).is_ok());
        fs::remove_dir_all(at("project/docs")).unwrap();
        symlink(at("outside"), at("project/docs")).unwrap();
        assert!(folder.open(&checked).is_err());
    }

    #[test]
    fn a_home_folder_is_no_project() {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().join("owner");
        fs::create_dir(&home).unwrap();
        assert!([&home, scratch.path()].iter().all(|it| Folder::new(it, &home, &home).is_none()));
    }
}
