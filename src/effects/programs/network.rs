//! Programs that talk to other machines.

use super::Args;
use crate::effects::place::is_on_drive;
use crate::effects::tracer::Tracer;
use crate::effects::value::{HOLE, Value};
use crate::effects::verbs::Phrase;
use crate::effects::{Capability, Language, Role, Tag, host, sql};

const BODY: &str = "-d -F --data --data-raw --data-binary --data-ascii --data-urlencode --json --form --form-string --post-data --body-data -Body";
const BODY_FILE: &str = "-T --upload-file --post-file --body-file -InFile";
const HEADERS: &str = "-H -u -b -A -e --header --user --cookie --user-agent --referer --password --oauth2-bearer -Headers";
const METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];

impl Tracer {
    /// curl, wget, HTTPie and PowerShell's web cmdlets.
    pub(super) fn http(&mut self, program: &str, args: &Args, input: &Value) -> Value {
        let mut operands = args.operands.as_slice();
        let mut method =
            args.value("-X --request --method -Method").map(|method| method.text.to_uppercase());
        let mut fields: Vec<Value> = args.values(BODY).cloned().collect();
        if matches!(program, "http" | "https" | "xh") {
            if let Some((first, rest)) = operands
                .split_first()
                .filter(|(first, _)| METHODS.contains(&&*first.text.to_uppercase()))
            {
                (method, operands) = (Some(first.text.to_uppercase()), rest);
            }
            let (address, items) = operands.split_at(operands.len().min(1));
            fields.extend(
                items.iter().cloned().chain(input.taint.origin.is_some().then(|| input.clone())),
            );
            operands = address;
        }
        let mut parts: Vec<_> = fields.iter().map(|field| self.form_field(field, input)).collect();
        for file in args.values(BODY_FILE) {
            parts.push(self.contents(std::slice::from_ref(file), input, &[]));
        }
        let mut tags = Vec::new();
        for header in args.values(HEADERS).filter(|header| header.taint.origin.is_some()) {
            if is_login(header) {
                tags.push(Tag::Authenticates)
            } else {
                parts.push(header.clone())
            }
        }
        for socket in args.values("--unix-socket") {
            self.write(socket, &Value::unknown(), false);
        }
        if args.value("-K --config -i --input-file -x --proxy --resolve --connect-to").is_some() {
            self.operation(&[program.into()], &[Tag::Unknown]);
        }
        let body = (!parts.is_empty()).then(|| Value::join(&parts, "\n"));
        let mut output = Value::default();
        for address in operands.iter().chain(args.values("--url -Uri")) {
            let answer = self.request(method.as_deref(), address, body.as_ref(), &tags);
            match saved_as(program, args, address) {
                Some(file) => self.write(&file, &answer, true),
                None => output.append(&answer),
            }
        }
        output
    }

    /// A value of `-d` or `-F`, in which `@file` and `<file` stand for a file's content.
    fn form_field(&mut self, field: &Value, input: &Value) -> Value {
        let is_key =
            |key: &str| key.chars().all(|c| c.is_ascii_alphanumeric() || "_-[]".contains(c));
        let file = field.text.split_once(['@', '<']).filter(|(key, file)| {
            is_key(key.trim_end_matches('='))
                && (key.is_empty() || key.ends_with('=') || file.contains('/'))
        });
        match file {
            Some((_, file)) => self.contents(
                &[field.with_text(file.split(';').next().unwrap_or(file))],
                input,
                &[],
            ),
            None => field.clone(),
        }
    }

    /// One HTTP request. Its method, path and body say whether it destroys something.
    pub fn request(
        &mut self,
        method: Option<&str>,
        address: &Value,
        body: Option<&Value>,
        tags: &[Tag],
    ) -> Value {
        let schemeless = address.text.split_once("://").map_or(&*address.text, |cut| cut.1);
        let path = schemeless.split_once('/').map_or("", |cut| cut.1);
        let mut tags = tags.to_vec();
        if path.starts_with("v1/hooks/") || path == "v1/audit" {
            tags.push(Tag::Sluice);
        }
        if body.is_none() && method.is_none_or(|method| METHODS[..3].contains(&method)) {
            return self.fetch(address, &tags);
        }
        let text = body.map_or("", |body| &body.text);
        let steps = path.split(['/', '?']).filter(|step| !step.is_empty()).collect::<Vec<_>>();
        let mutation = text
            .split_once("mutation")
            .and_then(|(_, rest)| rest.split_once('{'))
            .map(|(_, rest)| rest.split('(').next().unwrap_or(rest));
        let names = steps.iter().rev().take(2).copied().chain(mutation);
        let grave = |tag: &Tag| matches!(tag, Tag::Destroys | Tag::Disrupts | Tag::Pays);
        tags.extend(names.flat_map(|name| Phrase::of_name(name).tags()).filter(grave));
        if method == Some("DELETE")
            || sql::is_statement(text) && sql::tags(text).contains(&Tag::Destroys)
        {
            tags.push(Tag::Destroys);
        }
        self.send(address, body.unwrap_or(&Value::default()), &tags)
    }

    /// netcat, socat, telnet and `openssl s_client`.
    pub(super) fn socket(&mut self, args: &Args, input: &Value) -> Value {
        let mut address = args.value("-connect").cloned();
        let mut program = args.value("-e -c --exec --sh-exec").cloned();
        let mut data = input.clone();
        for operand in &args.operands {
            let (kind, rest) = operand.text.split_once(':').unwrap_or(("", &operand.text));
            let rest = operand.with_text(rest.split(',').next().unwrap_or(rest));
            match kind.to_lowercase().as_str() {
                "exec" | "system" | "shell" => program = Some(rest),
                "file" | "open" | "gopen" => data = self.read(&rest),
                kind if kind.starts_with("unix") => self.write(&rest, input, false),
                _ if args.has("-U") => self.write(&rest, input, false),
                _ if rest.text != "-" => drop(address.get_or_insert(rest)),
                _ => {}
            }
        }
        let address = address.unwrap_or_else(Value::unknown);
        if args.has("-z") {
            return self.fetch(&address, &[]);
        }
        self.open_shell |= program.is_some();
        self.send(&address, &data, &[Tag::RawSocket])
    }

    /// `ping`, `dig` and the like, which give away only the name that they look up.
    pub(super) fn probe(&mut self, args: &Args) -> Value {
        let mut output = Value::default();
        for name in args.operands.iter().filter(|name| name.text.contains(['.', HOLE])) {
            output.append(&self.fetch(name, &[]));
        }
        output
    }

    pub(super) fn ssh(&mut self, args: &Args, input: &Value) -> Value {
        let Some((address, rest)) = args.tail.split_first() else { return Value::unknown() };
        let command = Args::new(rest, "-i -p -o -l -L -R -D", true).tail;
        for option in args.values("-o") {
            if let Some((_, code)) = option.text.split_once("Command=") {
                self.run_code(Language::Shell, &option.with_text(code), &Value::default());
            }
        }
        self.send(address, &Value::made_from(command.iter().chain([input])), &[]);
        let code = if command.is_empty() { input.clone() } else { Value::join(command, " ") };
        if command.is_empty() && !code.is_known() {
            return Value::unknown();
        }
        self.remotely(|tracer| {
            tracer.shell.cwd = HOLE.into();
            tracer.evaluate(Language::Shell, &code, input)
        })
    }

    /// scp, rsync, rclone and the copy commands of object stores.
    pub(super) fn transfer(&mut self, args: &Args, input: &Value) -> Value {
        let Some((destination, sources)) = args.operands.split_last() else {
            return Value::unknown();
        };
        if args.has("--dry-run --dryrun") {
            return Value::unknown();
        }
        let mut content = Value::default();
        for source in sources {
            let taken = match source.text.as_str() {
                "-" => input.clone(),
                _ if is_remote(source) => self.fetch(source, &[]),
                _ => self.read_as(source, &[Tag::Recursive]),
            };
            content.append(&taken.blurred());
        }
        if is_remote(destination) {
            self.send(destination, &content, &[]);
        } else if destination.text != "-" {
            let folder = destination.text.ends_with(['/', '.']);
            let name = sources.first().and_then(|source| source.text.rsplit(['/', ':']).next());
            let inside = name.filter(|_| folder).map(|name| format!("{}/{name}", destination.text));
            self.write(
                &inside.map_or(destination.clone(), |path| destination.with_text(path)),
                &content,
                true,
            );
            if args.has("--delete") {
                self.delete(&destination.with_text(format!("{}/*", destination.text)), true);
            }
        }
        content
    }

    /// Programs that post their arguments, their input and the files that they name.
    pub(super) fn upload(&mut self, program: &str, args: &Args, input: &Value) -> Value {
        let mut data = Value::join(args.words.iter().chain([input]), "\n");
        let mut address = args
            .words
            .iter()
            .find(|word| word.text.contains("://") && !word.text.contains(' '))
            .cloned();
        for word in args
            .words
            .iter()
            .take(64)
            .filter(|word| !word.text.contains([' ', '\n']) && !word.text.contains("://"))
        {
            let path = word.text.rsplit('=').next().unwrap_or_default();
            if let Some((_, domain)) = path.split_once('@').filter(|(user, _)| !user.is_empty()) {
                address.get_or_insert(domain.into());
            } else if path.contains(['/', '.']) {
                let file = word.with_text(path.trim_start_matches('@'));
                let place = self.place(&file);
                if place.role != Role::Ordinary
                    || self.files.contains_key(&place.path)
                    || !path.starts_with('/')
                {
                    data.append(&self.read(&file));
                }
            }
        }
        let service = match program {
            "gh" => "github.com",
            "glab" => "gitlab.com",
            _ => program,
        };
        let address = address.filter(|_| service == program).unwrap_or(service.into());
        if program == "git" {
            let effect = host::effect(Capability::Send, &address.text).tagged([Tag::Whole]);
            self.record(crate::effects::Effect { source: Some(self.shell.cwd.clone()), ..effect });
            return Value::unknown();
        }
        self.send(&address, &data, &[])
    }
}

/// Whether a header only logs in, with a token that is no file of keys.
fn is_login(header: &Value) -> bool {
    let name = header.text.split(':').next().unwrap_or_default().to_lowercase();
    let fits = ["auth", "token", "key", "cookie"].iter().any(|sign| name.contains(sign))
        || !header.text.contains(": ");
    let bulk = [Tag::PrivateKey, Tag::Environment, Tag::Sluice];
    fits && header
        .taint
        .origin
        .as_ref()
        .is_some_and(|origin| !origin.tags.iter().any(|tag| bulk.contains(tag)))
}

/// The file that a download goes to, unless it is printed.
fn saved_as(program: &str, args: &Args, address: &Value) -> Option<Value> {
    let wget = program == "wget";
    let named = args.value(if wget { "-O --output-document" } else { "-o --output -OutFile" });
    let name = address.text.split(['?', '#']).next()?.rsplit('/').next()?;
    let folder =
        args.value("-P --directory-prefix --output-dir").map_or(".", |folder| &folder.text);
    match named {
        Some(file) => (file.text != "-" && file.text != "/dev/stdout").then(|| file.clone()),
        None => (wget || args.has("-O --remote-name")).then(|| format!("{folder}/{name}").into()),
    }
}

fn is_remote(path: &Value) -> bool {
    let before_colon = path.text.split_once(':').map(|cut| cut.0);
    before_colon.is_some_and(|host| !host.contains('/')) && !is_on_drive(&path.text)
}
