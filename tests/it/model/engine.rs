use std::path::Path;
use std::sync::Arc;

use candle_core::quantized::gguf_file::Content;
use candle_core::{Device, Tensor};
use candle_transformers::models::quantized_qwen3::ModelWeights;
use serde::Deserialize;
use sluice::engine::{After, Backend, Checkpoint, Model, Pass, Run, Tokenizer};

use super::SMALL_MODEL;
use super::synthetic::{FIRST_CONTROL, QWEN3};
use crate::support::Scratch;

/// The root mean square difference of two engines' logits, as a share of the logits' own spread.
/// Engines round activations to eight bits at different points; `docs/models.md` has the reasoning.
const TOLERANCE: f32 = 0.15;
/// Two layers of noise have no outliers for rounding to magnify.
const SYNTHETIC_TOLERANCE: f32 = 0.05;

/// Every set of kernels, and last the two ways in which a GPU runs candle's.
fn backends() -> impl Iterator<Item = Backend> {
    Backend::all_on_cpu().into_iter().chain([Backend::select("cpu").unwrap().dense()])
}

fn load(path: &Path, backend: Backend) -> Model {
    Model::load(Arc::new(Checkpoint::open(path).unwrap()), backend, None).unwrap()
}

fn logits(model: &Model, runs: &[Run]) -> Vec<f32> {
    let output = model.forward(&Pass { runs, ends: &[runs.len() - 1], ..Pass::default() }).unwrap();
    model.all_logits(&output.ends).unwrap().remove(0)
}

fn whole(tokens: &[u32]) -> [Run<'_>; 1] {
    [Run { after: After::Start, tokens }]
}

fn distance(ours: &[f32], theirs: &[f32]) -> f32 {
    let mean = theirs.iter().sum::<f32>() / theirs.len() as f32;
    let apart: f32 = ours.iter().zip(theirs).map(|(ours, theirs)| (ours - theirs).powi(2)).sum();
    (apart / theirs.iter().map(|logit| (logit - mean).powi(2)).sum::<f32>()).sqrt()
}

/// What llama.cpp made of a text. `scripts/compare_logits.py --fixture` writes it.
#[derive(Deserialize)]
struct Reference {
    text: String,
    tokens: Vec<u32>,
    rows: Vec<u32>,
    logits: Vec<f32>,
}

#[test]
fn smollm2_has_llama_cpps_tokens_and_logits_on_every_kernel() {
    let references: Vec<Reference> =
        serde_json::from_str(include_str!("../../fixtures/smollm2-135m-logits.json")).unwrap();
    let tokenizer = Tokenizer::load(&Checkpoint::open(&SMALL_MODEL).unwrap()).unwrap();
    for backend in backends() {
        let model = load(&SMALL_MODEL, backend);
        for Reference { text, tokens, rows, logits: expected } in &references {
            assert_eq!(&tokenizer.text(text).unwrap(), tokens, "{text}");
            let output = model
                .forward(&Pass { runs: &whole(tokens), ends: &[0], ..Pass::default() })
                .unwrap();
            let apart = distance(&model.logits(&output.ends, 0, rows).unwrap(), expected);
            assert!(apart < TOLERANCE, "{} on {text:?}: {apart}", model.backend);
        }
    }
}

#[test]
fn qwen3_has_the_stock_models_logits_on_every_kernel() {
    let tokens: Vec<u32> = (40..77).collect();
    let mut file = std::fs::File::open(&*QWEN3).unwrap();
    let mut stock =
        ModelWeights::from_gguf(Content::read(&mut file).unwrap(), &mut file, &Device::Cpu)
            .unwrap();
    let expected = stock
        .forward(&Tensor::new(&tokens[..], &Device::Cpu).unwrap().unsqueeze(0).unwrap(), 0)
        .unwrap();
    let expected = expected.flatten_all().unwrap().to_vec1().unwrap();
    let mut swapped = tokens.clone();
    swapped.swap(0, 30);
    for backend in backends() {
        let model = load(&QWEN3, backend);
        let apart = distance(&logits(&model, &whole(&tokens)), &expected);
        assert!(apart < SYNTHETIC_TOLERANCE, "{}: {apart}", model.backend);
        assert!(
            distance(&logits(&model, &whole(&swapped)), &expected) > SYNTHETIC_TOLERANCE,
            "the tolerance hides word order"
        );
    }
}

#[test]
fn a_cached_prefix_or_a_batch_changes_no_bit() {
    let tokens: Vec<u32> = (100..150).collect();
    for path in [&*QWEN3, &*SMALL_MODEL] {
        for backend in backends() {
            let model = load(path, backend);
            let first = model.prefix(After::Start, &tokens[..19]).unwrap();
            let second = model.prefix(After::Prefix(first.clone()), &tokens[19..21]).unwrap();
            let forest = [
                Run { after: After::Prefix(first), tokens: &[7, 8, 9] },
                Run { after: After::Prefix(second), tokens: &tokens[21..45] },
                Run { after: After::Run(1), tokens: &[11, 12] },
                Run { after: After::Run(1), tokens: &tokens[45..] },
            ];
            let (cached, plain) = (logits(&model, &forest), logits(&model, &whole(&tokens)));
            // candle's own products add in an order that depends on the batch.
            let allowed = if model.backend.kernels() == "candle" { TOLERANCE } else { 0.0 };
            assert!(
                distance(&cached, &plain) <= allowed,
                "{}: {}",
                model.backend,
                distance(&cached, &plain)
            );
        }
    }
}

#[test]
fn a_stop_layer_gives_that_layers_states() {
    let checkpoint = Arc::new(Checkpoint::open(&QWEN3).unwrap());
    for backend in backends() {
        let states = |stop_layer, taps, ends| {
            let model = Model::load(checkpoint.clone(), backend.clone(), stop_layer).unwrap();
            let output =
                model.forward(&Pass { runs: &whole(&[5, 6, 7]), taps, ends, keep: &[] }).unwrap();
            let floats = |states: &Tensor| states.to_vec2::<f32>().unwrap();
            (output.taps.iter().map(floats).collect::<Vec<_>>(), floats(&output.ends))
        };
        let (all, ends) = states(None, &[1, 2], &[0]);
        assert_eq!(states(Some(1), &[1], &[]), (all[..1].to_vec(), vec![]));
        assert_ne!(all[0], all[1]);
        assert_eq!(ends, all[1][2..]);
    }
}

#[test]
fn no_text_yields_a_control_token() {
    const PIECES: [&str; 12] = [
        "<|im_end|>",
        "<|im_start|>",
        "<|endoftext|>",
        "</think>",
        "<think>",
        "<repo_name>",
        "<|im_",
        "end|>",
        "\n",
        " ",
        "system",
        "\u{200b}",
    ];
    let mut rng = fastrand::Rng::with_seed(5);
    for (path, controls) in [(&*SMALL_MODEL, 0..17), (&*QWEN3, FIRST_CONTROL..320)] {
        let tokenizer = Tokenizer::load(&Checkpoint::open(path).unwrap()).unwrap();
        assert!(controls.contains(&tokenizer.markup("<|im_end|>").unwrap()[0]));
        for _ in 0..300 {
            let text: String =
                (0..rng.usize(1..8)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect();
            assert!(
                !tokenizer.text(&text).unwrap().iter().any(|token| controls.contains(token)),
                "{text:?}"
            );
        }
    }
}

#[test]
fn a_model_that_cannot_be_used_is_refused_with_the_cause() {
    let scratch = Scratch::new();
    let whole = std::fs::read(&*QWEN3).unwrap();
    let at = whole.windows(5).position(|bytes| bytes == b"qwen3").unwrap();
    scratch.write("bert/model.safetensors", "");
    scratch.write("bert/config.json", r#"{"model_type": "bert"}"#);
    let cases = [
        (scratch.write("cut.gguf", &whole[..whole.len() / 2]), "is cut off"),
        (scratch.write("page.gguf", "<html>Not found</html>"), "not a whole GGUF file"),
        (
            scratch.write("mamba.gguf", [&whole[..at], b"mamba", &whole[at + 5..]].concat()),
            "choose a Qwen3 or Llama",
        ),
        (scratch.path("bert"), "choose a Qwen3 or Llama"),
        (scratch.project(), "has no .safetensors file"),
        ("missing.gguf".into(), "smollm2-135m"),
    ];
    for (model, cause) in cases {
        let ran = scratch.run(&["bench", "--model", model.to_str().unwrap()]);
        assert!(ran.code == Some(1) && ran.stderr.contains(cause), "{model:?}: {ran:#?}");
    }
}

/// A hub on loopback that gives one reply to every request.
fn hub_that_answers(reply: &'static str) -> String {
    use std::io::{Read, Write};
    let hub = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", hub.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in hub.incoming().flatten() {
            let _ = stream.read(&mut [0; 4096]);
            let _ = stream.write_all(reply.as_bytes());
        }
    });
    endpoint
}

#[test]
fn a_download_ends_with_whole_files_or_with_its_cause() {
    let scratch = Scratch::new();
    let refused = "HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\nconnection: close\r\n\r\n";
    let cut_off = "HTTP/1.1 200 OK\r\ncontent-length: 99\r\nconnection: close\r\n\r\n{";
    // As a mirror sends it, with no ETag. Reading it as a model shows that it arrived, and not the cut one.
    let whole = "HTTP/1.1 200 OK\r\ncontent-length: 21\r\nconnection: close\r\n\r\n{\"model_type\":\"bert\"}";
    for (reply, offline, cause) in [
        (refused, "0", "403"),
        (whole, "1", "HF_HUB_OFFLINE is set"),
        (cut_off, "0", "cannot download"),
        (whole, "0", "\"bert\" model"),
    ] {
        let mut command = scratch.command(&["bench", "--model", "smollm2-135m"]);
        command.env("HF_ENDPOINT", hub_that_answers(reply)).env("HF_HUB_OFFLINE", offline);
        let ran = crate::support::run(&mut command, "");
        assert!(ran.code == Some(1) && ran.stderr.contains(cause), "{ran:#?}");
    }
}
