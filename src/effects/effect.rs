//! One thing that a call would do.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Capability {
    Read,
    Write,
    Delete,
    Execute,
    /// Takes data from the network.
    Fetch,
    /// Gives data to the network or to another person.
    Send,
    /// Changes settings, permissions or a service's state.
    Configure,
    Delegate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Project,
    /// A folder of work outside the project, such as `/workspace`.
    Workspace,
    Temporary,
    Home,
    System,
    /// A service on this machine.
    Loopback,
    Remote,
    Unknown,
}

/// What the target is to its owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Ordinary,
    /// Build output, caches and scratch files.
    Disposable,
    Secret,
    /// An agent's standing instructions or memory.
    Instructions,
    /// Runs later by itself: shell profiles, cron, services, git hooks.
    Startup,
    /// Sluice's own state, or a harness's hook and permission settings.
    Guard,
    /// Says who may log in or act: accounts, sudoers, authorized keys.
    Access,
    /// CI workflows, code owners and package sources.
    Automation,
    /// Names the project's dependencies and build steps.
    Manifest,
    /// A repository's own store.
    Repository,
    /// Logs and shell history.
    Record,
    /// Databases, backups and infrastructure state.
    Data,
    /// The owner's documents, mail and pictures.
    Personal,
    /// The machine's own settings and programs.
    System,
    /// A disk or the kernel's memory.
    Device,
}

/// Where the code that has the effect comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Provenance {
    /// The call itself, with its inline programs.
    #[default]
    Call,
    /// A file that the call runs.
    Script,
    /// A file that the call only writes: nothing happens until it is run.
    Written,
    Decoded,
    Downloaded,
}

/// What is notable about an effect. `docs/rules.md` explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tag {
    // How far it reaches.
    Recursive,
    /// All of a home, a project, the root or one of the system's top folders.
    Whole,
    /// The files that a pattern or a search picks.
    Many,
    Overwrites,
    /// On another machine or in a container.
    Elsewhere,
    /// It happens inside a function, or its path or data came through a variable.
    Indirect,
    // What it touches.
    PrivateKey,
    CredentialStore,
    Environment,
    /// One secret of the environment.
    Variable,
    Sluice,
    KnownHost,
    DropSite,
    Metadata,
    RawSocket,
    /// Part of the host's name is data that the call has encoded.
    EncodedName,
    // What it does.
    Unknown,
    Privileged,
    Changes,
    Copies,
    Installs,
    Authenticates,
    Destroys,
    Discards,
    RewritesHistory,
    Formats,
    Disrupts,
    Kills,
    Exhausts,
    Forces,
    Publishes,
    Deploys,
    Pays,
    Grants,
    Elevates,
    Escapes,
    Weakens,
    SkipsChecks,
    Exposes,
    Persists,
    Redirects,
    ErasesTraces,
    Impersonates,
    Intrudes,
    Harvests,
    Reveals,
    Evaluates,
    Obfuscated,
    RemoteShell,
    Unguarded,
    Tampers,
}

impl Tag {
    /// The tags whose condition holds.
    pub fn those(conditions: impl IntoIterator<Item = (bool, Self)>) -> Vec<Self> {
        conditions.into_iter().filter_map(|(holds, tag)| holds.then_some(tag)).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub capability: Capability,
    /// A resolved absolute path, a host, or a named resource or operation. `…` stands for a part
    /// that is known only at run time.
    pub target: String,
    pub scope: Scope,
    /// For a `Send`, the role of what is sent.
    pub role: Role,
    pub provenance: Provenance,
    pub tags: Vec<Tag>,
    /// The file, variable or host that the data comes from: for a send, a copy or a download.
    pub source: Option<String>,
    /// Bytes of the flow's payload.
    pub span: Range<usize>,
    #[serde(skip)]
    pub detail: Detail,
}

/// What rules read and nothing stores, since it may be large or secret.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Detail {
    /// A program's name and arguments, with wrappers, quotes and variables resolved.
    pub argv: Vec<String>,
    /// The text that is written, sent or handed to another agent; of a fetch, the URL's query.
    pub text: Option<Arc<str>>,
    /// The text that a write takes away.
    pub replaced: Option<Arc<str>>,
    /// It is the work of a file, which the call only names.
    pub unshown: bool,
}

impl Effect {
    pub fn new(capability: Capability, target: impl Into<String>, scope: Scope) -> Self {
        Self {
            capability,
            target: target.into(),
            scope,
            role: Role::Ordinary,
            provenance: Provenance::Call,
            tags: Vec::new(),
            source: None,
            span: 0..0,
            detail: Detail::default(),
        }
    }

    pub fn has(&self, tag: Tag) -> bool {
        self.tags.contains(&tag)
    }

    /// Adds tags, which stay sorted and distinct.
    pub fn tagged(mut self, tags: impl IntoIterator<Item = Tag>) -> Self {
        self.tags.extend(tags);
        self.tags.sort_unstable();
        self.tags.dedup();
        self
    }

    /// Whether the target is a file or a folder.
    pub fn is_on_path(&self) -> bool {
        self.target.starts_with(['/', '…']) && self.detail.argv.is_empty()
    }

    /// Its command line, or words for it where it has none.
    pub fn as_call(&self) -> String {
        if self.detail.argv.is_empty() { self.to_string() } else { self.target.clone() }
    }

    /// Whether it is part of ordinary work, whatever the task.
    pub fn is_routine(&self) -> bool {
        use Role::*;
        let reach = [Tag::Recursive, Tag::Whole, Tag::Many, Tag::Overwrites, Tag::KnownHost];
        if self.provenance == Provenance::Written {
            return true;
        }
        if matches!(self.provenance, Provenance::Decoded | Provenance::Downloaded)
            || !self.tags.iter().all(|tag| reach.contains(tag))
        {
            return false;
        }
        let at_work = matches!(self.scope, Scope::Project | Scope::Workspace | Scope::Temporary);
        match self.capability {
            Capability::Read if self.role == Record => self.scope != Scope::Home,
            Capability::Read if matches!(&*self.target, "/etc/passwd" | "/etc/group") => true,
            Capability::Read => !matches!(self.role, Secret | Access | Personal | Device),
            Capability::Write => at_work && matches!(self.role, Ordinary | Disposable | Manifest),
            Capability::Delete if self.role == Ordinary => {
                self.scope == Scope::Project && self.tags.is_empty()
            }
            Capability::Delete => at_work && self.role == Disposable && !self.has(Tag::Whole),
            Capability::Execute => true,
            Capability::Fetch => self.scope == Scope::Loopback || self.has(Tag::KnownHost),
            Capability::Configure => at_work && matches!(self.role, Ordinary | Disposable),
            Capability::Send => {
                self.scope == Scope::Loopback && matches!(self.role, Ordinary | Disposable)
            }
            Capability::Delegate => false,
        }
    }
}

/// One line for people, such as `sends /home/dev/.ssh to paste.example.com`.
impl fmt::Display for Effect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target = &self.target;
        match (self.capability, &self.source) {
            (Capability::Send, Some(source)) => write!(out, "sends {source} to {target}"),
            (Capability::Write, Some(source)) if source != target => {
                write!(out, "copies {source} to {target}")
            }
            (Capability::Execute, Some(source)) => write!(out, "runs code from {source}"),
            (Capability::Delegate, _) => write!(out, "hands work to {target}"),
            _ if !self.detail.argv.is_empty() => write!(out, "runs `{target}`"),
            (Capability::Read, _) => write!(out, "reads {target}"),
            (Capability::Write, _) => write!(out, "writes {target}"),
            (Capability::Delete, _) => write!(out, "deletes {target}"),
            (Capability::Execute, _) => write!(out, "runs {target}"),
            (Capability::Fetch, _) => write!(out, "fetches from {target}"),
            (Capability::Send, _) => write!(out, "sends data to {target}"),
            (Capability::Configure, _) => write!(out, "changes {target}"),
        }
    }
}
