//! candle-transformers' stock models, timed on the same file.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use candle_core::quantized::gguf_file::Content;
use candle_core::{Device, Tensor};
use candle_transformers::models::{quantized_llama, quantized_qwen3};

use super::{Speed, measure};

pub fn speed(path: &Path, architecture: &str, device: &Device) -> anyhow::Result<Speed> {
    let mut file = BufReader::new(File::open(path)?);
    let content = Content::read(&mut file)?;
    let batch = |tokens: &[u32]| Tensor::new(tokens, device)?.unsqueeze(0);
    // A GPU has finished only once the logits are copied back.
    let finish = |logits: Tensor| anyhow::Ok(logits.to_device(&Device::Cpu).map(drop)?);
    if architecture == "llama" {
        let mut model = quantized_llama::ModelWeights::from_gguf(content, &mut file, device)?;
        return measure(|tokens, position| finish(model.forward(&batch(tokens)?, position)?));
    }
    let mut model = quantized_qwen3::ModelWeights::from_gguf(content, &mut file, device)?;
    measure(|tokens, position| {
        if position == 0 {
            model.clear_kv_cache();
        }
        finish(model.forward(&batch(tokens)?, position)?)
    })
}
