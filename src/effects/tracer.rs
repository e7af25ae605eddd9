//! Collects effects while a call is followed, and bounds the work.

use std::ops::Range;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::place::Places;
use super::shell::Shell;
use super::value::{HOLE, Origin, Value};
use super::{Analysis, Capability, Effect, Provenance, Role, Scope, Script, Tag, host};

/// How deep lists, wrappers, scripts and expressions may lie within each other.
const MAX_DEPTH: usize = 96;
/// How much of a command line or a path names an effect.
const MAX_TARGET: usize = 1024;

/// An operation with no other tags than these only runs something.
const RUNS: [Tag; 5] =
    [Tag::Unknown, Tag::Privileged, Tag::Evaluates, Tag::Obfuscated, Tag::RemoteShell];

pub struct Tracer {
    pub places: Places,
    pub shell: Shell,
    /// The command being followed.
    pub span: Range<usize>,
    /// What the call has written so far, by path.
    pub files: FxHashMap<String, Value>,
    /// The links that the call has made so far.
    pub links: FxHashMap<String, String>,
    /// The addresses of the git remotes that the call has added, by name.
    pub remotes: FxHashMap<String, String>,
    pub provenance: Provenance,
    /// It runs on another machine or in a container, so the disk here says nothing.
    pub elsewhere: bool,
    /// The code comes from a file, so the call does not show it.
    unshown: bool,
    /// A shell was started that takes its commands from whatever it is joined to.
    pub open_shell: bool,
    /// The scripts that are being followed.
    pub running: Vec<String>,
    /// The span of every effect, while code is followed that is no slice of the payload.
    pinned: Option<Range<usize>>,
    /// Work left, in units of about one byte copied.
    fuel: usize,
    depth: usize,
    analysis: Analysis,
}

impl Tracer {
    pub const STEP_COST: usize = 512;

    /// The work allowed grows in step with the payload's `size`.
    pub fn new(cwd: &Path, home: &Path, size: usize) -> Self {
        let places = Places::new(cwd, home);
        Self {
            shell: Shell::new(places.absolute("/", &cwd.to_string_lossy())),
            places,
            span: 0..size,
            files: FxHashMap::default(),
            links: FxHashMap::default(),
            remotes: FxHashMap::default(),
            provenance: Provenance::Call,
            elsewhere: false,
            unshown: false,
            open_shell: false,
            running: Vec::new(),
            pinned: None,
            fuel: (8 << 20) + 16 * size,
            depth: 0,
            analysis: Analysis::default(),
        }
    }

    pub fn finish(mut self) -> Analysis {
        let sockets = self.analysis.effects.iter().filter(|effect| effect.has(Tag::RawSocket));
        let socket = sockets.min_by_key(|effect| effect.provenance == Provenance::Written).cloned();
        if let Some(socket) = socket.filter(|_| self.open_shell) {
            let shell = Effect {
                capability: Capability::Execute,
                source: Some(socket.target.clone()),
                ..socket
            };
            self.analysis.effects.push(shell.tagged([Tag::RemoteShell]));
        }
        self.analysis
    }

    /// Pays for work. Once nothing is left, the rest of the call is unresolved.
    pub fn spend(&mut self, cost: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(cost);
        self.analysis.unresolved |= self.fuel == 0 && self.provenance != Provenance::Written;
        self.fuel > 0
    }

    /// Adds to the work allowed for a script from the disk, and notes that the verdict rests on it.
    pub fn rest_on(&mut self, script: Script, size: usize) {
        if !self.analysis.scripts.contains(&script) {
            self.fuel +=
                if self.fuel > 0 && self.analysis.scripts.len() < 16 { 16 * size } else { 0 };
            self.analysis.scripts.push(script);
        }
    }

    /// Follows something one level down, unless that is too deep.
    pub fn nested<T: Default>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MAX_DEPTH {
            self.unreadable();
            return T::default();
        }
        self.depth += 1;
        let result = if self.spend(16) { follow(self) } else { T::default() };
        self.depth -= 1;
        result
    }

    /// Follows code from `provenance`, whose effects all point at `span`.
    pub fn within<T: Default>(
        &mut self,
        provenance: Provenance,
        span: &Range<usize>,
        follow: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = (self.provenance, self.pinned.clone(), self.span.clone());
        self.pinned = Some(self.place_of(span));
        if self.provenance != Provenance::Written && provenance != Provenance::Call {
            self.provenance = provenance;
        }
        let result = self.nested(follow);
        (self.provenance, self.pinned, self.span) = outer;
        result
    }

    /// Follows code that, if `is_stored`, the call itself does not show.
    pub fn out_of_file<T>(&mut self, is_stored: bool, follow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.unshown;
        self.unshown |= is_stored;
        let result = follow(self);
        self.unshown = outer;
        result
    }

    /// Follows a file that is only being written, which leaves no trace but its effects.
    pub fn rehearse(&mut self, span: &Range<usize>, follow: impl FnOnce(&mut Self)) {
        let (files, links) = (std::mem::take(&mut self.files), std::mem::take(&mut self.links));
        let (fuel, open_shell) = (self.fuel, self.open_shell);
        // It gets a share of the work, so that it cannot starve what does run.
        let share = fuel / 8;
        self.fuel = share;
        let before = self.analysis.effects.len();
        self.child(|tracer| tracer.within(Provenance::Written, span, follow));
        let socket =
            self.analysis.effects[before..].iter().any(|effect| effect.has(Tag::RawSocket));
        self.open_shell = open_shell || self.open_shell && socket;
        (self.files, self.links, self.fuel) = (files, links, fuel - share + self.fuel.min(share));
    }

    fn place_of(&self, span: &Range<usize>) -> Range<usize> {
        self.pinned.as_ref().unwrap_or(if span.is_empty() { &self.span } else { span }).clone()
    }

    /// Records an effect. Without a span of its own it points at the current command.
    pub fn record(&mut self, mut effect: Effect) {
        if !self.spend(Self::STEP_COST) {
            return;
        }
        effect.span = self.place_of(&effect.span);
        effect.detail.unshown = self.unshown;
        effect.target = for_people(&effect.target);
        effect.source = effect.source.as_deref().map(for_people);
        if effect.provenance == Provenance::Call || self.provenance == Provenance::Written {
            effect.provenance = self.provenance;
        }
        self.analysis.effects.push(effect.tagged(self.elsewhere.then_some(Tag::Elsewhere)));
    }

    /// Records that a program runs. Its tags say what it does.
    pub fn operation(&mut self, argv: &[Value], tags: &[Tag]) {
        let has = |any: &[Tag]| tags.iter().any(|tag| any.contains(tag));
        let (capability, scope) = match () {
            () if has(&[Tag::Discards]) => (Capability::Delete, Scope::Project),
            () if has(&[Tag::Destroys, Tag::Formats]) => (Capability::Delete, Scope::Unknown),
            () if has(&[Tag::Publishes, Tag::Pays]) => (Capability::Send, Scope::Remote),
            () if has(&[Tag::Reveals]) => (Capability::Read, Scope::Unknown),
            () if tags.iter().all(|tag| RUNS.contains(tag)) => {
                (Capability::Execute, Scope::Project)
            }
            () => (Capability::Configure, Scope::Unknown),
        };
        let argv: Vec<_> = argv.iter().map(|word| for_people(&word.text)).collect();
        self.spend(argv.iter().map(|word| word.len() + 32).sum());
        let indirect = (!tags.is_empty() && self.shell.is_in_function()).then_some(Tag::Indirect);
        let mut effect = Effect::new(capability, argv.join(" "), scope)
            .tagged(tags.iter().copied().chain(indirect));
        effect.role = if has(&[Tag::Reveals]) { Role::Secret } else { Role::Ordinary };
        effect.detail.argv = argv;
        self.record(effect);
    }

    /// Something runs whose name or code is known only at run time. A project's scripts are full
    /// of that, so there it is worth a look and no more.
    pub fn unresolved(&mut self) {
        self.analysis.unresolved |=
            !matches!(self.provenance, Provenance::Script | Provenance::Written);
        self.record(Effect::new(Capability::Execute, HOLE, Scope::Unknown).tagged([Tag::Unknown]));
    }

    /// Code runs that breaks its language's grammar or passes a limit.
    pub fn unreadable(&mut self) {
        self.analysis.unresolved |= self.provenance != Provenance::Written;
        self.unresolved();
    }

    /// Reads the whole environment.
    pub fn environment(&mut self) -> Value {
        let origin = Origin::environment();
        let effect = Effect::new(Capability::Read, &origin.name, Scope::Unknown);
        self.record(Effect { role: Role::Secret, ..effect }.tagged([Tag::Environment]));
        Value::out_of(origin)
    }

    /// Output reaches the agent.
    pub fn show(&mut self, output: &Value) {
        if let Some(origin) = output
            .taint
            .origin
            .as_ref()
            .filter(|origin| origin.is_variable() && !output.taint.digested)
        {
            let effect = Effect::new(Capability::Read, &origin.name, Scope::Unknown);
            self.record(Effect { role: Role::Secret, ..effect }.tagged([Tag::Reveals]));
        }
    }

    /// Takes data from an address, which gives away whatever went into the address.
    pub fn fetch(&mut self, address: &Value, tags: &[Tag]) -> Value {
        if address.text.starts_with("file:") {
            return self.read(address);
        }
        let plain = percent_encoding::percent_decode_str(&address.text).decode_utf8_lossy();
        let query = plain.split_once('?').map_or("", |cut| cut.1);
        if address.taint.origin.is_some() || !crate::redact::find_secrets(query).is_empty() {
            return self.send(address, &address.with_text(query), tags);
        }
        let mut effect = host::effect(Capability::Fetch, &address.text);
        if address.taint.encoded && effect.target.contains(HOLE) {
            effect = effect.tagged([Tag::EncodedName]);
        }
        effect.detail.text = Some(query.into());
        self.contact(effect, tags)
    }

    /// Gives `data` to an address, and returns its answer.
    pub fn send(&mut self, address: &Value, data: &Value, tags: &[Tag]) -> Value {
        let blank =
            data.text.trim().is_empty() && Value::made_from([data, address]).taint.origin.is_none();
        if blank && tags == [Tag::RawSocket] {
            // It only sees whether the port is open.
            return self.contact(host::effect(Capability::Fetch, &address.text), tags);
        }
        let mut effect = host::effect(Capability::Send, &address.text);
        if let Some(origin) = &Value::made_from([data, address]).taint.origin {
            let outside = origin.role == Role::Ordinary
                && matches!(origin.scope, Scope::Home | Scope::System)
                && !origin.name.ends_with(".pub");
            effect.role = match origin.scope {
                Scope::Home if outside => Role::Personal,
                Scope::System if outside => Role::System,
                _ => origin.role,
            };
            effect.source = Some(origin.name.clone());
            // A top folder such as `/data` need not be anybody's project.
            let counts = |tag: &Tag| *tag != Tag::Whole || origin.scope != Scope::Workspace;
            effect = effect.tagged(origin.tags.iter().copied().filter(counts));
        }
        if tags.contains(&Tag::RawSocket) && (data.taint.indirect || self.shell.is_in_function()) {
            effect = effect.tagged([Tag::Indirect]);
        }
        self.spend(data.text.len());
        effect.detail.text = Some(data.text.as_str().into());
        self.contact(effect, tags)
    }

    fn contact(&mut self, effect: Effect, tags: &[Tag]) -> Value {
        let mut answer = Value::unknown();
        answer.taint.downloaded = Some(effect.target.as_str().into());
        answer.taint.socket = tags.contains(&Tag::RawSocket);
        self.record(effect.tagged(tags.iter().copied()));
        answer
    }
}

fn for_people(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(MAX_TARGET)];
    kept.replace(HOLE, "…") + if kept.len() < text.len() { "…" } else { "" }
}
