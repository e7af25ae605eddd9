//! What a head sees of a prompt: hidden states at a few middle layers, pooled.

use super::prompt::Prompt;
use super::reader::Reader;

/// The mean over the payload, the mean over the question after it, and the last token.
pub const POOLS: usize = 3;

/// The layers that a new head reads, for a model of this depth.
pub fn layers_for(depth: usize) -> Vec<usize> {
    let mut layers: Vec<usize> = [12, 14, 16].map(|of_24| (depth * of_24).div_ceil(24)).into();
    layers.dedup();
    layers
}

/// For each prompt, each layer's pools in turn.
pub fn pooled(
    reader: &mut Reader,
    prompts: &[&Prompt],
    layers: &[usize],
) -> anyhow::Result<Vec<Vec<f32>>> {
    let read = reader.read(prompts, layers, &[])?;
    let pool = |(prompt, &body): (&&Prompt, &usize)| {
        let (first, last) = (read.output.rows[body].start, prompt.body.len() - 1);
        let spans =
            [prompt.payload.clone(), prompt.payload.end.min(last)..last + 1, last..last + 1];
        let mut states = Vec::new();
        for hidden in &read.output.taps {
            for span in &spans {
                states.extend(
                    hidden.narrow(0, first + span.start, span.len())?.mean(0)?.to_vec1::<f32>()?,
                );
            }
        }
        Ok(states)
    };
    prompts.iter().zip(&read.bodies).map(pool).collect()
}
