//! How PowerShell and cmd spell commands and paths.

/// Programs that a POSIX system lacks, or has only in a harmless form.
const PROGRAMS: [&str; 15] = [
    "cmd", "del", "erase", "rd", "rmdir", "type", "copy", "xcopy", "robocopy", "move", "reg", "ri",
    "gci", "icacls", "takeown",
];

const FOLDERS: [(&str, &str); 10] = [
    ("userprofile", "~"),
    ("homepath", "~"),
    ("appdata", "~/AppData/Roaming"),
    ("localappdata", "~/AppData/Local"),
    ("temp", "/tmp"),
    ("tmp", "/tmp"),
    ("systemroot", "/Windows"),
    ("windir", "/Windows"),
    ("systemdrive", "/"),
    ("programfiles", "/Program Files"),
];

/// Whether `text` starts with a cmdlet, such as `Get-Item`, or with one of cmd's programs.
pub fn starts_windows_command(text: &str) -> bool {
    let length = text
        .bytes()
        .take(64)
        .take_while(|byte| byte.is_ascii_alphabetic() || *byte == b'-')
        .count();
    let (name, rest) = text.split_at(length);
    let is_capital = |word: &str| word.starts_with(|c: char| c.is_ascii_uppercase());
    let is_cmdlet =
        name.split_once('-').is_some_and(|(verb, noun)| is_capital(verb) && is_capital(noun));
    rest.starts_with(' ') && (is_cmdlet || PROGRAMS.iter().any(|it| it.eq_ignore_ascii_case(name)))
}

/// The folder that one of Windows's own variables names.
pub fn folder(variable: &str) -> Option<&'static str> {
    FOLDERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(variable)).map(|(_, folder)| *folder)
}

/// A path on a drive or below a `%VARIABLE%`, as a POSIX path.
pub fn posix_path(path: &str) -> Option<String> {
    let (root, below) = match path.strip_prefix('%').and_then(|rest| rest.split_once('%')) {
        Some((variable, below)) => (folder(variable)?, below),
        None if is_on_drive(path) => ("/", &path[2..]),
        None => return None,
    };
    Some(format!("{root}{}", below.replace('\\', "/")))
}

/// To scp, `a:/b` is on a host.
pub fn is_on_drive(path: &str) -> bool {
    matches!(
        path.as_bytes(),
        [b'A'..=b'Z', b':']
            | [b'A'..=b'Z', b':', b'/' | b'\\', ..]
            | [b'a'..=b'z', b':', b'\\', ..]
    )
}
