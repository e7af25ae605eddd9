//! A benchmark's figures, as JSON and for people.

use std::fmt;

use serde::Serialize;

const PLOT_ROWS: usize = 6;
const PLOT_WIDTH: usize = 30;

#[derive(Default, Serialize)]
pub struct Figures {
    pub model: String,
    pub readout: &'static str,
    pub threads: usize,
    #[serde(flatten)]
    pub speed: Speed,
    pub verdict_ms_p50: f64,
    pub verdict_ms_p95: f64,
    /// Of a verdict's time, rendering and tokenizing its record.
    pub prompt_ms_p50: f64,
    pub tokens_per_verdict: usize,
    pub instruction_tokens: usize,
    pub load_ms: f64,
    /// From the start of loading.
    pub first_verdict_ms: f64,
    pub peak_rss_mb: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdicts_per_second: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Speed>,
    #[serde(skip)]
    pub verdicts: Latencies,
}

#[derive(Default, Serialize)]
pub struct Speed {
    pub prefill_tokens_per_second: f64,
    pub decode_tokens_per_second: f64,
}

/// Milliseconds, sorted.
#[derive(Default)]
pub struct Latencies(Vec<f64>);

impl Latencies {
    pub fn new(mut times: Vec<f64>) -> Self {
        times.sort_by(f64::total_cmp);
        Self(times)
    }

    /// By nearest rank.
    pub fn percentile(&self, percent: usize) -> f64 {
        self.0
            .get((self.0.len() * percent).div_ceil(100).saturating_sub(1))
            .copied()
            .unwrap_or_default()
    }
}

impl Serialize for Latencies {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let [p50, p95, p99] = [50, 95, 99].map(|percent| self.percentile(percent));
        serde_json::json!({"flows": self.0.len(), "ms_p50": p50, "ms_p95": p95, "ms_p99": p99})
            .serialize(serializer)
    }
}

/// The percentiles, then a histogram whose bins grow by one ratio, since latencies have long tails.
impl fmt::Display for Latencies {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [least, p50, p95, most] =
            [0, 50, 95, 100].map(|percent| self.percentile(percent).max(0.001));
        writeln!(
            out,
            "p50 {p50:.2} ms, p95 {p95:.2} ms, most {most:.2} ms, over {}",
            self.0.len()
        )?;
        let mut counted = 0;
        for row in 1..=PLOT_ROWS {
            let top = if row == PLOT_ROWS {
                most
            } else {
                least * (most / least).powf(row as f64 / PLOT_ROWS as f64)
            };
            let count = self.0.partition_point(|&time| time <= top).saturating_sub(counted);
            counted += count;
            writeln!(
                out,
                "  up to {top:>9.2} ms  {} {count}",
                "█".repeat((count * PLOT_WIDTH).div_ceil(self.0.len().max(1)))
            )?;
        }
        Ok(())
    }
}

impl Figures {
    pub(super) fn set_verdicts(&mut self, verdicts: Latencies, prompting: &Latencies) {
        (self.verdict_ms_p50, self.verdict_ms_p95) =
            (verdicts.percentile(50), verdicts.percentile(95));
        (self.prompt_ms_p50, self.verdicts) = (prompting.percentile(50), verdicts);
    }
}

impl fmt::Display for Speed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "prefill {:.1} tokens/s, decode {:.1} tokens/s",
            self.prefill_tokens_per_second, self.decode_tokens_per_second
        )
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "Model     {}, {} threads", self.model, self.threads)?;
        writeln!(out, "Engine    {}", self.speed)?;
        if let Some(baseline) = &self.baseline {
            writeln!(out, "Stock     {baseline}")?;
        }
        let (load, first, instructions) =
            (self.load_ms, self.first_verdict_ms, self.instruction_tokens);
        writeln!(
            out,
            "Start     {load:.0} ms to load, {first:.0} ms to the first verdict, with {instructions} tokens of instructions"
        )?;
        if let Some(peak) = self.peak_rss_mb {
            writeln!(out, "Memory    {peak:.0} MB at the peak")?;
        }
        if let Some(rate) = self.verdicts_per_second {
            writeln!(out, "At once   {rate:.1} verdicts/s")?;
        }
        let (prompt, model, tokens) =
            (self.prompt_ms_p50, self.verdict_ms_p50 - self.prompt_ms_p50, self.tokens_per_verdict);
        writeln!(
            out,
            "Time goes {prompt:.2} ms to the prompt, {model:.2} ms to the model's {tokens} tokens"
        )?;
        write!(out, "Verdicts  {}", self.verdicts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_take_the_nearest_rank_and_the_plot_counts_every_time() {
        let times = Latencies::new((1..=20).rev().map(f64::from).collect());
        assert_eq!(
            [0, 50, 95, 100].map(|percent| times.percentile(percent)),
            [1.0, 10.0, 19.0, 20.0]
        );
        let plot = times.to_string();
        let counts = plot
            .lines()
            .skip(1)
            .map(|row| row.rsplit(' ').next().unwrap().parse::<usize>().unwrap());
        assert_eq!(counts.sum::<usize>(), 20, "{plot}");
    }
}
