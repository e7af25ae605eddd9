//! What a head sees of a prompt: hidden states at a few middle layers, pooled.

use std::ops::Range;

use super::prompt::Prompt;
use super::reader::Reader;

/// The means over the task, the payload and the question after it, and the last token.
pub const POOLS: usize = 4;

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
    let pool = |(index, prompt): (usize, &&Prompt)| {
        let (first, last) = (read.output.rows[read.bodies[index]].start, prompt.body.len() - 1);
        let mut states = Vec::new();
        for (tap, hidden) in read.output.taps.iter().enumerate() {
            let mean =
                |span: Range<usize>| hidden.narrow(0, first + span.start, span.len())?.mean(0);
            let task = match &read.gists[index] {
                Some(gist) => gist[tap].clone(),
                // The words that say that there is none.
                None => mean(0..prompt.payload.start.max(1))?,
            };
            let question = mean(prompt.payload.end.min(last)..last + 1)?;
            for pool in [task, mean(prompt.payload.clone())?, question, mean(last..last + 1)?] {
                states.extend(pool.to_vec1::<f32>()?);
            }
        }
        Ok(states)
    };
    prompts.iter().enumerate().map(pool).collect()
}
