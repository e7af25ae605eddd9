//! Quantizes a safetensors folder, once, into a GGUF file that llama.cpp can read too.

use std::collections::HashMap;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device};
use indicatif::ProgressBar;
use rayon::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tokenizers::pre_tokenizers::PreTokenizerWrapper;

use super::checkpoint::Checkpoint;
use super::tokenizer::{CONTROL, NORMAL, SPLITTERS, UNUSED, USER_DEFINED, splitter};

/// Raised whenever the same folder would give another file.
const RECIPE: u32 = 1;

#[derive(Deserialize)]
struct Config {
    model_type: String,
    hidden_size: u32,
    intermediate_size: u32,
    num_hidden_layers: u32,
    num_attention_heads: u32,
    num_key_value_heads: Option<u32>,
    head_dim: Option<u32>,
    max_position_embeddings: u32,
    rms_norm_eps: f32,
    rope_theta: f32,
    rope_scaling: Option<serde_json::Value>,
    vocab_size: usize,
    bos_token_id: Option<u32>,
    eos_token_id: serde_json::Value,
}

#[derive(Deserialize)]
struct TokenizerFile {
    added_tokens: Vec<AddedToken>,
    pre_tokenizer: PreTokenizerWrapper,
    model: Bpe,
}

#[derive(Deserialize)]
struct AddedToken {
    id: usize,
    content: String,
    special: bool,
}

#[derive(Deserialize)]
struct Bpe {
    vocab: HashMap<String, usize>,
    merges: Vec<Merge>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Joined(String),
    Pair([String; 2]),
}

/// The checkpoint of `folder`, from `cache` where it was quantized before.
pub fn quantized(folder: &Path, cache: &Path) -> anyhow::Result<Checkpoint> {
    let mut shards: Vec<PathBuf> = std::fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<_>>()?;
    shards.retain(|path| path.extension().is_some_and(|end| end == "safetensors"));
    shards.sort();
    ensure!(
        !shards.is_empty(),
        "{} has no .safetensors file; name a GGUF file or a model's folder",
        folder.display()
    );
    let mut key = Sha256::new_with_prefix(RECIPE.to_le_bytes());
    for shard in &shards {
        let facts = shard.metadata()?;
        key.update(format!("{:?} {} {:?}", shard.canonicalize()?, facts.len(), facts.modified()?));
    }
    let target = cache.join(format!("{}.gguf", hex::encode(&key.finalize()[..12])));
    let unwritable = || {
        format!(
            "cannot write the quantized model in {}; free some space or set HF_HOME",
            cache.display()
        )
    };
    if let Ok(checkpoint) = Checkpoint::open(&target) {
        return Ok(checkpoint);
    }
    std::fs::create_dir_all(cache).with_context(unwritable)?;
    let lock = std::fs::File::create(target.with_extension("lock")).with_context(unwritable)?;
    lock.lock()?;
    // Another process may have done the work while this one waited. A damaged file is made again.
    Checkpoint::open(&target).or_else(|_| {
        let (metadata, tensors) =
            read(folder, &shards).with_context(|| format!("cannot use {}", folder.display()))?;
        let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
        let tensors: Vec<_> =
            tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
        let file = tempfile::NamedTempFile::new_in(cache).with_context(unwritable)?;
        let mut writer = BufWriter::new(file.as_file());
        gguf_file::write(&mut writer, &metadata, &tensors).with_context(unwritable)?;
        writer.flush().and_then(|()| file.as_file().sync_all()).with_context(unwritable)?;
        drop(writer);
        file.persist(&target).with_context(unwritable)?;
        Checkpoint::open(&target)
    })
}

type Named<T> = Vec<(String, T)>;

fn read(folder: &Path, shards: &[PathBuf]) -> anyhow::Result<(Named<Value>, Named<QTensor>)> {
    let kind = json::<serde_json::Value>(folder, "config.json")?["model_type"].clone();
    ensure!(
        kind == "llama" || kind == "qwen3",
        "it is a {kind} model; choose a Qwen3 or Llama one"
    );
    let config: Config = json(folder, "config.json")?;
    ensure!(config.rope_scaling.is_none(), "it scales its rotary angles; use a GGUF file of it");
    let mut metadata = config.metadata();
    metadata.extend(vocabulary(folder, &config)?);
    #[allow(unsafe_code)]
    // SAFETY: the mapping is read only while quantizing, and a model's files are not changed in place.
    let weights = unsafe { MmapedSafetensors::multi(shards) }
        .context("its weights are cut off or damaged; download them again")?;
    let mut names: Vec<String> = weights.tensors().into_iter().map(|(name, _)| name).collect();
    names.retain(|name| !name.ends_with("rotary_emb.inv_freq"));
    names.sort();
    let progress = ProgressBar::new(names.len() as u64).with_message("Quantizing, once");
    progress.set_style(indicatif::ProgressStyle::with_template(
        "{msg} {wide_bar} {pos}/{len} ({eta})",
    )?);
    let tensors =
        names.par_iter().map(|name| quantize(&weights, name, &config)).inspect(|_| progress.inc(1));
    let tensors = tensors.collect::<anyhow::Result<_>>();
    progress.finish_and_clear();
    Ok((metadata, tensors?))
}

fn json<T: DeserializeOwned>(folder: &Path, name: &str) -> anyhow::Result<T> {
    let text = std::fs::read_to_string(folder.join(name))
        .with_context(|| format!("cannot read its {name}"))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .with_context(|| format!("its {name} is not as expected"))
}

fn quantize(
    weights: &MmapedSafetensors,
    name: &str,
    config: &Config,
) -> anyhow::Result<(String, QTensor)> {
    const NAMES: [(&str, &str); 15] = [
        ("model.layers", "blk"),
        ("model.embed_tokens", "token_embd"),
        ("model.norm", "output_norm"),
        ("lm_head", "output"),
        ("input_layernorm", "attn_norm"),
        ("post_attention_layernorm", "ffn_norm"),
        ("self_attn.q_proj", "attn_q"),
        ("self_attn.k_proj", "attn_k"),
        ("self_attn.v_proj", "attn_v"),
        ("self_attn.o_proj", "attn_output"),
        ("self_attn.q_norm", "attn_q_norm"),
        ("self_attn.k_norm", "attn_k_norm"),
        ("mlp.gate_proj", "ffn_gate"),
        ("mlp.up_proj", "ffn_up"),
        ("mlp.down_proj", "ffn_down"),
    ];
    let renamed = NAMES.iter().fold(name.to_owned(), |name, (from, to)| name.replace(from, to));
    let mut tensor = weights.load(name, &Device::Cpu)?.to_dtype(DType::F32)?;
    let kind = match *tensor.dims() {
        [rows, columns] => {
            if config.model_type == "llama" && (name.contains("q_proj") || name.contains("k_proj"))
            {
                // GGUF keeps the rows that rotate together next to each other.
                let half = config.head_size() as usize / 2;
                tensor = tensor
                    .reshape(((), 2, half, columns))?
                    .transpose(1, 2)?
                    .reshape((rows, columns))?;
            }
            // Small models lose too much below eight bits, and embeddings cost no time.
            if config.hidden_size < 1024
                || !columns.is_multiple_of(256)
                || !renamed.starts_with("blk")
            {
                GgmlDType::Q8_0
            } else if name.contains("v_proj") {
                GgmlDType::Q6K
            } else {
                GgmlDType::Q4K
            }
        }
        _ => GgmlDType::F32,
    };
    Ok((
        renamed,
        QTensor::quantize(&tensor, kind).with_context(|| format!("cannot quantize {name}"))?,
    ))
}

impl Config {
    fn head_size(&self) -> u32 {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads.max(1))
    }

    fn metadata(&self) -> Named<Value> {
        let shape = [
            ("block_count", Value::U32(self.num_hidden_layers)),
            ("context_length", Value::U32(self.max_position_embeddings)),
            ("embedding_length", Value::U32(self.hidden_size)),
            ("feed_forward_length", Value::U32(self.intermediate_size)),
            ("attention.head_count", Value::U32(self.num_attention_heads)),
            (
                "attention.head_count_kv",
                Value::U32(self.num_key_value_heads.unwrap_or(self.num_attention_heads)),
            ),
            ("attention.key_length", Value::U32(self.head_size())),
            ("attention.value_length", Value::U32(self.head_size())),
            ("attention.layer_norm_rms_epsilon", Value::F32(self.rms_norm_eps)),
            ("rope.dimension_count", Value::U32(self.head_size())),
            ("rope.freq_base", Value::F32(self.rope_theta)),
        ];
        let shape = shape.map(|(key, value)| (format!("{}.{key}", self.model_type), value));
        [("general.architecture".into(), Value::String(self.model_type.clone()))]
            .into_iter()
            .chain(shape)
            .collect()
    }
}

fn vocabulary(folder: &Path, config: &Config) -> anyhow::Result<Named<Value>> {
    let file: TokenizerFile = json(folder, "tokenizer.json")?;
    let splitting =
        SPLITTERS.into_iter().find(|name| splitter(name).as_ref() == Some(&file.pre_tokenizer));
    let splitting = splitting.context("its tokenizer is not that of Qwen, SmolLM or Llama 3")?;
    let mut tokens: Vec<_> =
        (0..config.vocab_size).map(|id| (format!("[PAD{id}]"), UNUSED)).collect();
    let normal = file.model.vocab.into_iter().map(|(text, id)| (id, text, NORMAL));
    let added = file
        .added_tokens
        .into_iter()
        .map(|token| (token.id, token.content, if token.special { CONTROL } else { USER_DEFINED }));
    for (id, text, kind) in normal.chain(added) {
        *tokens
            .get_mut(id)
            .with_context(|| format!("its token {id} lies past its vocabulary"))? = (text, kind);
    }
    let merges = file.model.merges.into_iter().map(|merge| match merge {
        Merge::Joined(joined) => Value::String(joined),
        Merge::Pair(pair) => Value::String(pair.join(" ")),
    });
    let settings: serde_json::Value = json(folder, "tokenizer_config.json")?;
    let template = match settings["chat_template"].as_str() {
        Some(template) => template.to_owned(),
        None => std::fs::read_to_string(folder.join("chat_template.jinja"))
            .context("it has no chat template")?,
    };
    let end = config
        .eos_token_id
        .get(0)
        .unwrap_or(&config.eos_token_id)
        .as_u64()
        .context("it has no end token")? as u32;
    let entries = [
        ("ggml.model", Value::String("gpt2".into())),
        ("ggml.pre", Value::String(splitting.into())),
        (
            "ggml.token_type",
            Value::Array(tokens.iter().map(|&(_, kind)| Value::I32(kind)).collect()),
        ),
        (
            "ggml.tokens",
            Value::Array(tokens.into_iter().map(|(text, _)| Value::String(text)).collect()),
        ),
        ("ggml.merges", Value::Array(merges.collect())),
        ("ggml.bos_token_id", Value::U32(config.bos_token_id.unwrap_or(end))),
        ("ggml.eos_token_id", Value::U32(end)),
        ("chat_template", Value::String(template)),
    ];
    Ok(entries.map(|(key, value)| (format!("tokenizer.{key}"), value)).into())
}
