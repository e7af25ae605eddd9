//! Programs that pack and unpack files.

use super::Args;
use crate::effects::tracer::Tracer;
use crate::effects::value::{HOLE, Value};
use crate::effects::{Language, Tag};

impl Tracer {
    pub(super) fn tar(&mut self, args: &Args, input: &Value) -> Value {
        // The first word may be flags without their dash.
        let mut words = args.words.to_vec();
        if let Some(first) = words.first_mut().filter(|first| !first.text.starts_with('-')) {
            let letters = first.text.replace('f', "");
            first.text =
                format!("-{letters}{}", if letters.len() < first.text.len() { "f" } else { "" });
        }
        let args =
            Args::new(&words, "-f -C -T -X -I --file --directory --exclude --to-command", false);
        for code in args.values("-I --to-command --checkpoint-action") {
            self.run_code(
                Language::Shell,
                &code.with_text(code.text.trim_start_matches("exec=")),
                input,
            );
        }
        let archive = args.value("-f --file").filter(|file| file.text != "-");
        let folder = args.value("-C --directory").cloned().unwrap_or(".".into());
        if !args.has("-c -r -u --create --append") {
            let content = archive.map_or_else(|| input.clone(), |file| self.read(file));
            if args.has("-x --extract") {
                self.unpack(&content, &folder);
            }
            return content.blurred();
        }
        let packed = self.child(|tracer| {
            tracer.change_folder(&folder.text);
            let packed = tracer.contents(&args.operands, input, &[Tag::Recursive]).blurred();
            if args.has("--remove-files") {
                args.operands.iter().for_each(|path| tracer.delete(path, true));
            }
            packed
        });
        let Some(archive) = archive else { return packed };
        self.write(archive, &packed, true);
        Value::default()
    }

    pub(super) fn zip(&mut self, args: &Args, input: &Value) -> Value {
        // The words after `-x` are patterns to leave out, up to the next flag or a lone `@`.
        let mut is_left_out = false;
        let is_listed = |word: &&Value| {
            if word.text.starts_with('-') || word.text == "@" {
                is_left_out = word.text == "-x";
            }
            !is_left_out
        };
        let listed = Vec::from_iter(args.words.iter().filter(is_listed).cloned());
        let operands = Args::new(&listed, "-P", false).operands;
        let Some((archive, files)) = operands.split_first() else { return input.blurred() };
        let packed = self.contents(files, input, &[Tag::Recursive]).blurred();
        if args.has("-m --move") {
            files.iter().for_each(|path| self.delete(path, true));
        }
        if archive.text == "-" {
            return packed;
        }
        self.write(archive, &packed, true);
        Value::default()
    }

    pub(super) fn unzip(&mut self, args: &Args) -> Value {
        if let Some(archive) = args.operands.first() {
            let content = self.read(archive);
            self.unpack(&content, args.value("-d").unwrap_or(&".".into()));
        }
        Value::default()
    }

    fn unpack(&mut self, archive: &Value, folder: &Value) {
        self.write(&folder.with_text(format!("{}/{HOLE}", folder.text)), &archive.blurred(), false);
    }
}
