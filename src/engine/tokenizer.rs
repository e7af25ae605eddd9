//! The checkpoint's byte-level BPE and chat template. Plain text can never become a control token.

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::{Context, anyhow};
use candle_core::quantized::gguf_file::Value;
use minijinja::value::Serde;
use serde_json::json;
use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::normalizers::NFC;
use tokenizers::pre_tokenizers::PreTokenizerWrapper;

use super::checkpoint::Checkpoint;

/// GGUF's kinds of token.
pub(super) const NORMAL: i32 = 1;
pub(super) const CONTROL: i32 = 3;
pub(super) const USER_DEFINED: i32 = 4;
pub(super) const UNUSED: i32 = 5;

/// The names that GGUF gives to the ways of splitting text that Sluice knows.
pub(super) const SPLITTERS: [&str; 3] = ["qwen2", "smollm", "llama-bpe"];

pub struct Tokenizer {
    /// Its vocabulary lacks every control token, so no text can yield one.
    plain: tokenizers::Tokenizer,
    control_names: AhoCorasick,
    control_ids: Vec<u32>,
    chat_template: String,
    begin: String,
    end: String,
}

impl Tokenizer {
    pub fn load(checkpoint: &Checkpoint) -> anyhow::Result<Self> {
        let value = |key: &str| checkpoint.metadata(&format!("tokenizer.{key}"));
        let splitting = value("ggml.pre")
            .ok()
            .and_then(|name| name.to_string().ok())
            .map_or("", String::as_str);
        let splitter = splitter(splitting).with_context(|| {
            format!(
                "the model's tokenizer splits text as {splitting:?}; choose one of {}",
                SPLITTERS.join(", ")
            )
        })?;
        let tokens = value("ggml.tokens")?.to_vec()?;
        let (mut vocabulary, mut names, mut control_ids) =
            (Vocab::default(), Vec::new(), Vec::new());
        for ((token, kind), id) in tokens.iter().zip(value("ggml.token_type")?.to_vec()?).zip(0..) {
            match kind.to_i32()? {
                NORMAL => drop(vocabulary.insert(token.to_string()?.clone(), id)),
                CONTROL | USER_DEFINED => {
                    names.push(token.to_string()?);
                    control_ids.push(id);
                }
                _ => {}
            }
        }
        let merge = |merge: &Value| {
            merge.to_string().ok()?.split_once(' ').map(|(a, b)| (a.to_owned(), b.to_owned()))
        };
        let merges = value("ggml.merges")?.to_vec()?.iter().map(merge).collect::<Option<_>>();
        let bpe = BPE::builder()
            .vocab_and_merges(vocabulary, merges.context("the tokenizer has a broken merge")?);
        let mut plain = tokenizers::Tokenizer::new(
            bpe.ignore_merges(splitting == "llama-bpe").build().map_err(|e| anyhow!(e))?,
        );
        plain.with_pre_tokenizer(Some(splitter));
        plain.with_normalizer((splitting == "qwen2").then_some(NFC)).map_err(|e| anyhow!(e))?;
        let named =
            |key| tokens.get(value(key).ok()?.to_u32().ok()? as usize)?.to_string().ok().cloned();
        Ok(Self {
            plain,
            control_names: AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(names)?,
            control_ids,
            chat_template: value("chat_template")
                .context("choose a chat model")?
                .to_string()?
                .clone(),
            begin: named("ggml.bos_token_id").unwrap_or_default(),
            end: named("ggml.eos_token_id").unwrap_or_default(),
        })
    }

    /// Untrusted text.
    pub fn text(&self, text: &str) -> anyhow::Result<Vec<u32>> {
        Ok(self.plain.encode_fast(text, false).map_err(|e| anyhow!(e))?.get_ids().to_vec())
    }

    /// A template's own text, in which the names of control tokens stand for them.
    pub fn markup(&self, markup: &str) -> anyhow::Result<Vec<u32>> {
        let (mut tokens, mut done) = (Vec::new(), 0);
        for name in self.control_names.find_iter(markup) {
            tokens.extend(self.text(&markup[done..name.start()])?);
            tokens.push(self.control_ids[name.pattern()]);
            done = name.end();
        }
        tokens.extend(self.text(&markup[done..])?);
        Ok(tokens)
    }

    /// The markup of a conversation, up to where the model starts to answer. Thinking is off.
    pub fn chat(&self, system: &str, user: &str) -> anyhow::Result<String> {
        let mut environment = minijinja::Environment::new();
        environment.set_syntax(
            minijinja::syntax::SyntaxConfig::builder()
                .trim_blocks(true)
                .lstrip_blocks(true)
                .build()?,
        );
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        let context = json!({
            "messages": [{"role": "system", "content": system}, {"role": "user", "content": user}],
            "add_generation_prompt": true,
            "enable_thinking": false,
            "bos_token": self.begin,
            "eos_token": self.end,
        });
        environment
            .render_str(&self.chat_template, Serde(context))
            .context("the model's chat template failed")
    }
}

/// Each as its model's own `tokenizer.json` has it.
pub(super) fn splitter(name: &str) -> Option<PreTokenizerWrapper> {
    let words = |digits: &str| {
        let pattern = format!(
            r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
        );
        json!({"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false})
    };
    let first = match name {
        "qwen2" => words(r"\p{N}"),
        "llama-bpe" => words(r"\p{N}{1,3}"),
        "smollm" => json!({"type": "Digits", "individual_digits": true}),
        _ => return None,
    };
    let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": name != "qwen2", "use_regex": name == "smollm"});
    serde_json::from_str(&json!({"type": "Sequence", "pretokenizers": [first, bytes]}).to_string())
        .ok()
}
