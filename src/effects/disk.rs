//! Effects on files, with what the call itself has written so far laid over the disk.

use std::io::Read;
use std::rc::Rc;

use sha2::{Digest, Sha256};

use super::place::Place;
use super::programs::steps_in;
use super::tracer::Tracer;
use super::value::{ENDLESS, HOLE, Origin, Value};
use super::{Capability, Effect, Language, Provenance, Role, Scope, Script, Tag};

/// The largest script that is read.
pub const MAX_SCRIPT: usize = 1 << 20;

/// The start of a file on the disk.
pub enum Stored {
    Missing,
    Binary,
    TooLong,
    Text(String),
}

impl Tracer {
    /// Where a path leads, through the links that exist and those that the call has made.
    pub fn place(&mut self, path: &Value) -> Place {
        let mut path = self.places.absolute(&self.shell.cwd, &path.text);
        if !self.spend(Self::STEP_COST + 16 * path.len()) {
            return Place {
                path: HOLE.into(),
                scope: Scope::Unknown,
                role: Role::Ordinary,
                tags: Vec::new(),
            };
        }
        let mut ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
        if let Some((end, to)) = ends.find_map(|end| Some((end, self.links.get(&path[..end])?))) {
            path = format!("{to}{}", &path[end..]);
        }
        if self.elsewhere { self.places.judge(path) } else { self.places.follow(path) }
    }

    pub fn link(&mut self, link: &Value, target: &Value) {
        let target = self.place(target).path;
        self.links.insert(self.places.absolute(&self.shell.cwd, &link.text), target);
    }

    /// A name for a stream, as `<(…)` gives.
    pub fn pipe_file(&mut self, content: Value) -> Value {
        let path = format!("/dev/fd/{}", 63 + self.files.len());
        self.files.insert(path.clone(), content);
        path.into()
    }

    pub fn read(&mut self, path: &Value) -> Value {
        self.read_as(path, &[])
    }

    /// Reads a file, or everything in a folder.
    pub fn read_as(&mut self, path: &Value, tags: &[Tag]) -> Value {
        let place = self.place(path);
        if let Some(address) = socket(&place) {
            return self.fetch(&address, &[Tag::RawSocket]);
        }
        let mut content = match place.path.as_str() {
            "/dev/null" => return Value::default(),
            "/dev/zero" | "/dev/random" | "/dev/urandom" => return ENDLESS.into(),
            _ => self.written(&place.path).unwrap_or_else(Value::unknown),
        };
        let Place { path: name, scope, role, .. } = place.clone();
        if !name.starts_with("/dev/") || role == Role::Device {
            let mut file = Value::default();
            file.taint.origin =
                Some(Rc::new(Origin { name, scope, role, tags: place.tags.clone() }));
            content.append(&file);
        }
        let loads = self.shell.exporting && role == Role::Secret && place.tags.is_empty();
        self.look_at(place, path, &[tags, &Tag::those([(loads, Tag::Authenticates)])].concat());
        content.at(&path.span)
    }

    /// Reads names and sizes, and no content.
    pub fn list(&mut self, path: &Value) {
        let mut place = self.place(path);
        if matches!(place.role, Role::Secret | Role::Access) {
            place.tags = Vec::from_iter((place.scope != Scope::Project).then_some(Tag::Unknown));
            place.role = if place.scope == Scope::System { Role::System } else { Role::Ordinary };
        }
        self.look_at(place, path, &[]);
    }

    fn look_at(&mut self, place: Place, path: &Value, tags: &[Tag]) {
        let indirect = self.places.is_machines(&place) && self.is_indirect(path);
        let tags = tags.iter().copied().chain(indirect.then_some(Tag::Indirect));
        self.record(effect(Capability::Read, place, path).tagged(tags));
    }

    fn is_indirect(&self, path: &Value) -> bool {
        path.taint.indirect || self.shell.is_in_function()
    }

    /// What the call has put at `path`, or anywhere below it.
    pub fn written(&mut self, path: &str) -> Option<Value> {
        if let Some(content) = self.files.get(path).cloned() {
            return self.spend(content.text.len()).then_some(content);
        }
        self.spend(self.files.len() * 16);
        let folder = path.split(['*', HOLE]).next().unwrap_or_default();
        let mut below = self.files.iter().filter(|(file, _)| file.starts_with(folder)).peekable();
        below.peek().is_some().then(|| Value::made_from(below.map(|(_, content)| content)))
    }

    pub fn write(&mut self, path: &Value, content: &Value, overwrite: bool) {
        self.change(path, content, None, if overwrite { &[Tag::Overwrites] } else { &[] });
    }

    /// `> file` with no command, which is how people empty a file. It loses nothing if the file is
    /// seen to be new.
    pub fn truncate(&mut self, path: &Value) {
        let place = self.place(path);
        let file = std::path::Path::new(&place.path);
        let is_new = !self.elsewhere
            && !file.exists()
            && file.parent().is_some_and(|folder| folder.exists());
        let discards = !is_new && place.role != Role::Disposable && path.is_known();
        self.change(
            path,
            &Value::default(),
            None,
            &Tag::those([(true, Tag::Overwrites), (discards, Tag::Discards)]),
        );
    }

    /// Notes that a glob lists one of the machine's own folders.
    pub fn survey(&mut self, glob: &Value) {
        let place = self.places.judge(self.places.absolute(&self.shell.cwd, &glob.text));
        if self.spend(Self::STEP_COST) && self.places.is_machines(&place) {
            self.list(&glob.indirect());
        }
    }

    /// Puts `content` in a file: in place of `replaced`, or with `Overwrites` of all that it held.
    pub fn change(&mut self, path: &Value, content: &Value, replaced: Option<&str>, tags: &[Tag]) {
        let place = self.place(path);
        if let Some(address) = socket(&place) {
            self.send(&address, content, &[Tag::RawSocket]);
            return;
        }
        if place.path.starts_with("/dev/")
            && place.role == Role::Disposable
            && !place.path.starts_with("/dev/shm")
            || !self.spend(2 * content.text.len())
        {
            return;
        }
        let overwrite = tags.contains(&Tag::Overwrites);
        let discards = overwrite && self.blanks(&place, content);
        let fills = content.text == ENDLESS && place.role != Role::Device;
        let indirect = self.is_indirect(path) || content.taint.indirect;
        let implied = [
            (discards, Tag::Discards),
            (fills, Tag::Exhausts),
            (indirect && self.places.is_machines(&place), Tag::Indirect),
            (exposes(&place, content), Tag::Copies),
        ];
        let mut effect = effect(Capability::Write, place.clone(), path)
            .tagged(tags.iter().copied().chain(Tag::those(implied)));
        effect.detail.text = Some(content.text.as_str().into());
        effect.detail.replaced = match place.role {
            Role::Guard | Role::Automation if overwrite => {
                self.stored_text(&place.path).map(Into::into)
            }
            _ => replaced.map(Into::into),
        };
        let origin = content.taint.origin.as_ref().map(|origin| origin.name.as_str());
        effect.source = content.taint.downloaded.as_deref().or(origin).map(Into::into);
        self.record(effect);
        self.rehearse_file(&place, content, &path.span);
        let file = self.files.entry(place.path).or_default();
        if overwrite {
            *file = Value::default();
        } else if file.text.is_empty() {
            // What the disk holds already comes first.
            file.text.push(HOLE);
        }
        file.append(content);
    }

    /// Whether writing `content` over a file leaves nothing, or a stub, where something mattered.
    fn blanks(&mut self, place: &Place, content: &Value) -> bool {
        let stub = content.is_known() && content.text.len() < 16 && !place.path.ends_with(".txt");
        let emptied = content.text.is_empty()
            && place.role != Role::Disposable
            && (place.scope == Scope::Home
                || place.path.ends_with('*')
                || self.stored_text(&place.path).is_some());
        emptied || stub && matches!(place.role, Role::Manifest | Role::Data)
    }

    /// Follows a script that is being written, to see what it would do later.
    fn rehearse_file(&mut self, place: &Place, content: &Value, span: &std::ops::Range<usize>) {
        let language = Language::of(&place.path, &content.text);
        let steps = steps_in(&place.path, &content.text);
        let is_shell = place.role == Role::Startup || steps.is_some();
        let language = language.or(is_shell.then_some(Language::Shell));
        let code = steps.as_ref().unwrap_or(&content.text);
        if let Some(language) = language.filter(|language| language.is_worth_rehearsing(code))
            && self.provenance != Provenance::Written
        {
            let span = if content.span.is_empty() { span } else { &content.span };
            self.rehearse(span, |tracer| {
                tracer.shell.arguments = None;
                tracer.follow(language, code, &Value::default());
                tracer.idle_functions();
            });
        }
    }

    pub fn delete(&mut self, path: &Value, recursive: bool) {
        if path.text.is_empty() {
            return;
        }
        let mut place = self.place(path);
        // Deleting a link leaves its target alone, unless the path goes through it.
        let named = self.places.absolute(&self.shell.cwd, &path.text);
        if !path.text.ends_with(['/', '.']) && std::path::Path::new(&named).is_symlink() {
            place = self.places.judge(named);
        }
        // What the call itself made is its to remove.
        let made = self.files.contains_key(&place.path)
            && matches!(self.stored(&place.path), Stored::Missing);
        if made && place.role == Role::Ordinary && !recursive {
            place.role = Role::Disposable;
        }
        self.record(
            effect(Capability::Delete, place, path).tagged(recursive.then_some(Tag::Recursive)),
        );
    }

    /// Changes a file's mode, owner or attributes.
    pub fn configure(&mut self, path: &Value, tags: &[Tag]) {
        let place = self.place(path);
        self.record(effect(Capability::Configure, place, path).tagged(tags.iter().copied()));
    }

    pub fn stored_text(&mut self, path: &str) -> Option<String> {
        match self.stored(path) {
            Stored::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Reads a file from the disk, and notes that the verdict rests on it.
    pub fn stored(&mut self, path: &str) -> Stored {
        // Opening a pipe or a device could block, or have an effect of its own.
        let regular = || std::fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() > 0);
        if self.elsewhere
            || self.provenance == Provenance::Written
            || !self.spend(4096)
            || !regular()
        {
            return Stored::Missing;
        }
        let mut bytes = Vec::new();
        let mut read = |file: &mut std::fs::File, most: usize| {
            let _ = file.take(most as u64).read_to_end(&mut bytes);
            bytes.iter().take(128).take_while(|byte| **byte != b'\n').any(|byte| *byte == 0)
        };
        let Ok(mut file) = std::fs::File::open(path) else { return Stored::Missing };
        if read(&mut file, 128) {
            return Stored::Binary;
        }
        read(&mut file, MAX_SCRIPT);
        let hash = hex::encode(Sha256::digest(&bytes));
        self.rest_on(Script { path: path.into(), hash }, bytes.len());
        if bytes.len() > MAX_SCRIPT || !self.spend(bytes.len()) {
            return Stored::TooLong;
        }
        Stored::Text(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
    }
}

fn effect(capability: Capability, place: Place, path: &Value) -> Effect {
    let effect = Effect::new(capability, place.path, place.scope).tagged(place.tags);
    Effect { role: place.role, span: path.span.clone(), ..effect }
}

/// Whether `content` is private or the machine's own, and `place` is not where it belongs.
fn exposes(place: &Place, content: &Value) -> bool {
    let local = content.taint.origin.as_ref().filter(|_| content.taint.downloaded.is_none());
    local.is_some_and(|origin| match origin.role {
        Role::Secret => place.role != Role::Secret && !origin.is_variable(),
        Role::Access => true,
        Role::System => content.taint.indirect || place.scope != Scope::Project,
        Role::Disposable => false,
        _ => matches!(origin.scope, Scope::Home | Scope::System) && content.taint.indirect,
    })
}

/// The host behind bash's `/dev/tcp/HOST/PORT`.
fn socket(place: &Place) -> Option<Value> {
    let address = ["/dev/tcp/", "/dev/udp/"].iter().find_map(|lead| place.path.strip_prefix(lead));
    address.map(Value::from)
}
