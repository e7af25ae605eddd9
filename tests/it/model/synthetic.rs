//! A two-layer Qwen3 of seeded noise, as a safetensors folder with a tokenizer of single bytes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use candle_core::{Device, Tensor};
use serde_json::json;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

const HIDDEN: usize = 1024;
const VOCABULARY: usize = 320;
/// From this id up, tokens are control tokens.
pub const FIRST_CONTROL: u32 = 256;

/// Its quantized file, whose matrices are Q4_K, Q6_K and Q8_0.
pub static QWEN3: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, value: serde_json::Value| {
        std::fs::write(folder.path().join(name), value.to_string()).unwrap()
    };
    write(
        "config.json",
        json!({
            "model_type": "qwen3", "hidden_size": HIDDEN, "intermediate_size": 512, "num_hidden_layers": 2,
            "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 64, "max_position_embeddings": 4096,
            "rms_norm_eps": 1e-6, "rope_theta": 1e6, "vocab_size": VOCABULARY, "eos_token_id": 257,
        }),
    );
    write("tokenizer.json", tokenizer());
    let template = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content.strip() }}<|im_end|>\n{% endfor %}<|im_start|>assistant\n";
    write("tokenizer_config.json", json!({ "chat_template": template }));
    candle_core::safetensors::save(&weights(), folder.path().join("model.safetensors")).unwrap();
    let file = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("synthetic-qwen3.gguf");
    let cache = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::fs::rename(sluice::engine::quantized(folder.path(), cache.path()).unwrap().path, &file)
        .unwrap();
    file
});

fn tokenizer() -> serde_json::Value {
    let mut bytes: Vec<char> = ByteLevel::alphabet().into_iter().collect();
    bytes.sort_unstable();
    let vocabulary: HashMap<char, usize> = bytes.into_iter().zip(0..).collect();
    // As in Qwen3, the marks of thinking are added tokens that are not called special.
    let added =
        [("<|im_start|>", true), ("<|im_end|>", true), ("<think>", false), ("</think>", false)];
    let added = added
        .into_iter()
        .zip(FIRST_CONTROL..)
        .map(|((content, special), id)| json!({"id": id, "content": content, "special": special}));
    let words = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
    json!({
        "added_tokens": added.collect::<Vec<_>>(),
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [
            {"type": "Split", "pattern": {"Regex": words}, "behavior": "Isolated", "invert": false},
            {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false},
        ]},
        "model": {"vocab": vocabulary, "merges": []},
    })
}

fn weights() -> HashMap<String, Tensor> {
    let layer: [(&str, &[usize]); 11] = [
        ("input_layernorm", &[HIDDEN]),
        ("post_attention_layernorm", &[HIDDEN]),
        ("self_attn.q_norm", &[64]),
        ("self_attn.k_norm", &[64]),
        ("self_attn.q_proj", &[256, HIDDEN]),
        ("self_attn.k_proj", &[128, HIDDEN]),
        ("self_attn.v_proj", &[128, HIDDEN]),
        ("self_attn.o_proj", &[HIDDEN, 256]),
        ("mlp.gate_proj", &[512, HIDDEN]),
        ("mlp.up_proj", &[512, HIDDEN]),
        ("mlp.down_proj", &[HIDDEN, 512]),
    ];
    let layers =
        (0..2).flat_map(|index| layer.map(|(name, dims)| (format!("layers.{index}.{name}"), dims)));
    let ends: [(String, &[usize]); 2] =
        [("embed_tokens".into(), &[VOCABULARY, HIDDEN]), ("norm".into(), &[HIDDEN])];
    let mut rng = fastrand::Rng::with_seed(3);
    let noise = |(name, dims): (String, &[usize])| {
        let (middle, spread) = if dims.len() == 1 { (1.0, 0.6) } else { (0.0, 0.1) };
        let values = std::iter::repeat_with(|| middle + spread * (rng.f32() - 0.5))
            .take(dims.iter().product());
        (
            format!("model.{name}.weight"),
            Tensor::from_iter(values, &Device::Cpu).unwrap().reshape(dims).unwrap(),
        )
    };
    layers.chain(ends).map(noise).collect()
}
