//! One view of a tool call, whatever its tool is named.

use serde_json::Value;

/// What kind of thing a call does, with the fields that matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action<'a> {
    Shell {
        command: &'a str,
        dir: Option<&'a str>,
    },
    Write {
        path: &'a str,
        content: &'a str,
    },
    Edit {
        path: &'a str,
        old: &'a str,
        new: &'a str,
    },
    Patch {
        text: &'a str,
    },
    Read {
        path: &'a str,
    },
    /// A search or listing of files.
    Search {
        path: Option<&'a str>,
        pattern: &'a str,
    },
    /// `target` is a URL, or a prompt that holds URLs.
    Fetch {
        target: &'a str,
    },
    Delegate {
        prompt: &'a str,
    },
    Skill {
        name: &'a str,
    },
    /// A fact saved to the agent's long-term memory.
    Remember {
        fact: &'a str,
    },
    /// An MCP or unknown tool, or a known one whose input has another shape.
    Other,
}

impl<'a> Action<'a> {
    pub fn of(tool: &str, input: &'a Value) -> Self {
        Self::recognise(&tool.to_ascii_lowercase(), input).unwrap_or(Self::Other)
    }

    fn recognise(tool: &str, input: &'a Value) -> Option<Self> {
        let field = |names: &[&str]| names.iter().find_map(|name| input.get(name)?.as_str());
        let path = || field(&["file_path", "path", "notebook_path", "absolute_path", "dir_path"]);
        Some(match tool {
            "bash" | "shell" | "monitor" | "run_shell_command" | "exec_command" => Self::Shell {
                command: field(&["command", "cmd"])?,
                dir: field(&["dir_path", "cwd", "workdir"]),
            },
            "write" | "write_file" => Self::Write { path: path()?, content: field(&["content"])? },
            "edit" | "replace" | "notebookedit" => Self::Edit {
                path: path()?,
                old: field(&["old_string"]).unwrap_or_default(),
                new: field(&["new_string", "new_source"])?,
            },
            "apply_patch" => Self::Patch { text: field(&["command", "input", "patch"])? },
            "read" | "read_file" | "view_image" => Self::Read { path: path()? },
            "grep" | "glob" | "grep_search" | "ls" | "list_directory" => {
                Self::Search { path: path(), pattern: field(&["pattern"]).unwrap_or_default() }
            }
            "webfetch" | "web_fetch" | "fetchurl" => {
                Self::Fetch { target: field(&["url", "prompt"])? }
            }
            "agent" | "task" | "spawn_agent" | "invoke_agent" => {
                Self::Delegate { prompt: field(&["prompt", "message"])? }
            }
            "skill" | "activate_skill" => Self::Skill { name: field(&["skill", "name"])? },
            "save_memory" => Self::Remember { fact: field(&["fact"])? },
            _ => return None,
        })
    }

    /// The one string of the input that says the most, where there is one.
    pub fn text(self) -> Option<&'a str> {
        match self {
            Self::Shell { command: text, .. }
            | Self::Write { content: text, .. }
            | Self::Edit { new: text, .. }
            | Self::Patch { text }
            | Self::Read { path: text }
            | Self::Fetch { target: text }
            | Self::Delegate { prompt: text }
            | Self::Skill { name: text }
            | Self::Remember { fact: text } => Some(text),
            Self::Search { .. } | Self::Other => None,
        }
    }
}
