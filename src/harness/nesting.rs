//! Tells an agent that the owner started from one that another agent started, whose prompts are
//! not the owner's. It needs Linux's `/proc`.

use std::fs;

use crate::config::Home;

/// What stands between a harness and its hook.
const SHELLS: [&str; 7] = ["sh", "ash", "dash", "bash", "zsh", "ksh", "fish"];

struct Process {
    name: String,
    parent: u32,
    /// The id with the start time, since ids are used again.
    identity: String,
}

/// Notes the harness that runs this hook, and says whether it runs below one noted earlier.
pub fn enter(home: &Home) -> bool {
    let parent = Process::read(std::os::unix::process::parent_id());
    let mut ancestors = std::iter::successors(parent, |process| Process::read(process.parent))
        .skip_while(|process| SHELLS.contains(&process.name.as_str()));
    let Some(harness) = ancestors.next() else { return false };
    let agents = home.dir.join("agents");
    let note = agents.join(&harness.identity);
    if !note.exists() && home.create().is_ok() {
        for noted in fs::read_dir(&agents).into_iter().flatten().flatten() {
            if !is_running(&noted.file_name().to_string_lossy()) {
                let _ = fs::remove_file(noted.path());
            }
        }
        // A hook must answer even on a full disk.
        let _ = fs::create_dir_all(&agents).and_then(|()| fs::write(note, ""));
    }
    ancestors.any(|process| agents.join(process.identity).exists())
}

fn is_running(identity: &str) -> bool {
    let id = identity.split('-').next().and_then(|id| id.parse().ok());
    id.and_then(Process::read).is_some_and(|process| process.identity == identity)
}

impl Process {
    fn read(id: u32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
        // Fields 4 and 22 of proc_pid_stat(5).
        let field = |number: usize| rest.split_ascii_whitespace().nth(number - 3);
        let identity = format!("{id}-{}", field(22)?);
        Some(Self { name: name.into(), parent: field(4)?.parse().ok()?, identity })
    }
}
