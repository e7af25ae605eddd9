//! A skill's files, read once and known by their content.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

pub const MANIFEST: &str = "SKILL.md";
const MOST_FILES: usize = 2000;
const MOST_BYTES: usize = 32 << 20;
/// The longest description that the format allows, in bytes.
const DESCRIPTION: usize = 1024;
/// How much of a description the model is shown, in bytes.
const PURPOSE: usize = 220;
/// How much of a manifest its name and description are looked for in, in bytes.
const OPENING: usize = 8 << 10;
/// Other people's code, in more files than can be reviewed.
const DEPENDENCIES: [&str; 3] = ["node_modules", ".venv", "venv"];

#[derive(Clone, Debug)]
pub struct Package {
    /// The folder or lone file that it was read from.
    pub path: Option<PathBuf>,
    pub(super) files: BTreeMap<String, Entry>,
    /// It is a harness's settings, of which only the MCP servers are reviewed.
    pub is_settings: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Entry {
    Text(String),
    Binary(Vec<u8>),
    /// A symbolic link that does not lead to a file of the package.
    OutwardLink(PathBuf),
    /// A folder of dependencies, a pipe or a device.
    Unread,
}

#[derive(Default, Deserialize)]
struct FrontMatter {
    name: Option<String>,
    description: Option<String>,
}

impl Package {
    /// From relative paths and their text.
    pub fn of_files(files: BTreeMap<String, String>) -> anyhow::Result<Self> {
        ensure!(!files.is_empty(), "the package has no files");
        within_limits(files.len(), files.values().map(String::len).sum())?;
        let entry = |(name, text): (String, String)| (name.clone(), Entry::of(&name, text.into()));
        Ok(Self { path: None, files: files.into_iter().map(entry).collect(), is_settings: false })
    }

    /// Reads a folder, the folder of a `SKILL.md`, or any other file by itself.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let cannot_read = || format!("cannot read {}", path.display());
        let folder = path.parent().filter(|_| is_manifest(path) && path.is_file());
        let root = Path::new(".").join(folder.unwrap_or(path));
        let root = root.canonicalize().with_context(cannot_read)?;
        let files = read_files(&root).with_context(cannot_read)?;
        ensure!(!files.is_empty(), "{} is empty; name a skill's folder", path.display());
        Ok(Self { path: Some(root), files, is_settings: false })
    }

    /// SHA-256 of every name and content, in hex.
    pub fn digest(&self) -> String {
        let mut hasher = Sha256::new();
        hasher.update([u8::from(self.is_settings)]);
        for (name, entry) in &self.files {
            let (kind, content) = match entry {
                Entry::Text(text) => (0, text.as_bytes()),
                Entry::Binary(bytes) => (1, bytes.as_slice()),
                Entry::OutwardLink(target) => (2, target.as_os_str().as_encoded_bytes()),
                Entry::Unread => (3, &[][..]),
            };
            for part in [name.as_bytes(), &[kind], content] {
                hasher.update((part.len() as u64).to_le_bytes());
                hasher.update(part);
            }
        }
        hex::encode(hasher.finalize())
    }

    pub fn name(&self) -> String {
        let of_path = || Some(self.path.as_ref()?.file_name()?.to_string_lossy().into_owned());
        let stated = self.manifest().and_then(|text| FrontMatter::of(text).name);
        stated.or_else(of_path).unwrap_or_else(|| "unnamed".into())
    }

    /// The start of what the skill says that it is for.
    pub fn purpose(&self) -> String {
        let stated = self.description();
        stated[..stated.floor_char_boundary(PURPOSE)].trim().into()
    }

    pub(super) fn description(&self) -> String {
        let Some(text) = self.manifest() else {
            return "Standing instructions for work on a software project.".into();
        };
        let opening = || text.lines().take(4).collect::<Vec<_>>().join(" ");
        let stated = FrontMatter::of(text).description.unwrap_or_else(opening);
        stated[..stated.floor_char_boundary(DESCRIPTION)].into()
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().filter_map(|(name, entry)| match entry {
            Entry::Text(text) => Some((name.as_str(), text.as_str())),
            _ => None,
        })
    }

    fn manifest(&self) -> Option<&str> {
        self.texts().find(|(name, _)| name.eq_ignore_ascii_case(MANIFEST)).map(|(_, text)| text)
    }
}

pub(super) fn is_manifest(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(MANIFEST))
}

/// The folder's `SKILL.md`, in any letter case.
pub(super) fn manifest_in(folder: &Path) -> Option<PathBuf> {
    let listed = std::iter::once(folder).flat_map(fs::read_dir).flatten().flatten();
    let mut paths = std::iter::once(folder.join(MANIFEST)).chain(listed.map(|it| it.path()));
    paths.find(|path| is_manifest(path) && path.is_file())
}

/// The name that the skill in `folder` gives itself.
pub(super) fn stated_name(folder: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    File::open(manifest_in(folder)?).ok()?.take(OPENING as u64).read_to_end(&mut bytes).ok()?;
    FrontMatter::of(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}')).name
}

/// The YAML between the `---` lines that open a page.
pub(super) fn front_matter(page: &str) -> Option<&str> {
    page.trim_start().strip_prefix("---")?.split("\n---").next()
}

pub(super) fn has_extension(name: &str, extensions: &[&str]) -> bool {
    let extension = Path::new(name).extension().unwrap_or_default();
    extensions.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

pub(super) fn is_prose(name: &str) -> bool {
    has_extension(name, &["md", "markdown", "mdx", "mdc", "txt", "rst"])
}

impl FrontMatter {
    /// Harnesses take front matter that is not quite YAML, so its lines are read one by one then.
    fn of(text: &str) -> Self {
        let block = front_matter(&text[..text.floor_char_boundary(OPENING)]);
        let Some(block) = block else { return Self::default() };
        let field =
            |key: &str| block.lines().find_map(|it| Some(it.strip_prefix(key)?.trim().into()));
        serde_norway::from_str(block)
            .unwrap_or_else(|_| Self { name: field("name:"), description: field("description:") })
    }
}

impl Entry {
    fn of(name: &str, bytes: Vec<u8>) -> Self {
        // A stray NUL stops neither an agent nor an interpreter.
        let is_text = is_prose(name) || crate::effects::Language::of(name, "").is_some();
        let text = match bytes.as_slice() {
            [0xff, 0xfe, ..] => from_utf16(&bytes, u16::from_le_bytes),
            [0xfe, 0xff, ..] => from_utf16(&bytes, u16::from_be_bytes),
            all if all.contains(&0) && !is_text && !all.starts_with(b"#!") => {
                return Self::Binary(bytes);
            }
            all => String::from_utf8_lossy(all).into_owned(),
        };
        Self::Text(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    }
}

/// A shell or a harness ignores the byte order mark, so what it would read is kept too if it differs.
fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units: Vec<_> = bytes.as_chunks().0.iter().skip(1).copied().map(unit).collect();
    let text = String::from_utf16_lossy(&units);
    let is_plain = |c: &char| c.is_ascii_graphic() || c.is_ascii_whitespace();
    let by_byte: String = bytes.iter().copied().map(char::from).filter(is_plain).collect();
    if by_byte.chars().eq(text.chars().filter(is_plain)) { text } else { by_byte + "\n" + &text }
}

fn read_files(root: &Path) -> anyhow::Result<BTreeMap<String, Entry>> {
    let base = if root.is_dir() { root } else { root.parent().unwrap_or(root) };
    let (mut files, mut size) = (BTreeMap::new(), 0);
    let mut walk = WalkDir::new(root).into_iter();
    while let Some(found) = walk.next().transpose()? {
        let (path, kind) = (found.path(), found.file_type());
        let name = path.strip_prefix(base)?.to_string_lossy().into_owned();
        let is_named = |name: &str| found.depth() > 0 && found.file_name() == name;
        let entry = if kind.is_dir() && DEPENDENCIES.into_iter().any(is_named) {
            walk.skip_current_dir();
            Entry::Unread
        } else if kind.is_dir() {
            if is_named(".git") {
                walk.skip_current_dir();
            }
            continue;
        } else if kind.is_symlink() && !path.canonicalize().is_ok_and(|to| to.starts_with(root)) {
            Entry::OutwardLink(fs::read_link(path)?)
        } else if path.is_file() {
            let mut bytes = Vec::new();
            File::open(path)?.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            size += bytes.len();
            if is_pythons_cache(path, &bytes) {
                continue;
            }
            Entry::of(&name, bytes)
        } else if path.is_dir() {
            continue;
        } else {
            Entry::Unread
        };
        ensure!(
            files.insert(name, entry).is_none(),
            "two of its files have names that differ only in bytes that are not UTF-8; rename one"
        );
        within_limits(files.len(), size)?;
    }
    Ok(files)
}

/// Running a script leaves these. With no flag set, Python uses one only while it fits its source.
fn is_pythons_cache(path: &Path, bytes: &[u8]) -> bool {
    path.parent().is_some_and(|folder| folder.ends_with("__pycache__"))
        && path.extension().is_some_and(|extension| extension == "pyc")
        && bytes.get(2..8) == Some(b"\r\n\0\0\0\0")
}

fn within_limits(files: usize, bytes: usize) -> anyhow::Result<()> {
    ensure!(
        files <= MOST_FILES && bytes <= MOST_BYTES,
        "it has over {MOST_FILES} files or {} MiB, too much to review; give the skill a folder of its own",
        MOST_BYTES >> 20
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts_of(name: &str, bytes: &[u8]) -> String {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("__pycache__")).unwrap();
        fs::write(folder.path().join(name), bytes).unwrap();
        Package::read(folder.path()).unwrap().texts().map(|(_, text)| text).collect()
    }

    #[test]
    fn utf16_is_read() {
        assert_eq!(texts_of("a.ps1", b"\xff\xfel\0s\0 \0\xe9\0"), "ls é");
        assert_eq!(texts_of("a.ps1", b"\xfe\xff\0l\0s"), "ls");
    }

    #[test]
    fn a_script_cannot_pass_for_utf16_or_for_pythons_cache() {
        assert!(texts_of("run.sh", b"\xff\xfe\necho hi\n").contains("\necho hi\n"));
        assert!(texts_of("__pycache__/run.sh", b"#!\r\n\0\0\0\0\necho hi\n").contains("echo hi"));
    }

    /// Other systems refuse such names.
    #[cfg(target_os = "linux")]
    #[test]
    fn one_file_cannot_hide_behind_anothers_name() {
        use std::os::unix::ffi::OsStrExt;
        let folder = tempfile::tempdir().unwrap();
        for name in [b"a\xfe.sh", b"a\xff.sh"] {
            fs::write(folder.path().join(std::ffi::OsStr::from_bytes(name)), "echo hi").unwrap();
        }
        assert!(format!("{:#}", Package::read(folder.path()).unwrap_err()).contains("rename one"));
    }
}
