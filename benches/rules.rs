//! The time that L1 takes: at a cold start, on routine calls, and on large writes.

use divan::Bencher;
use serde_json::json;
use sluice::config::{Config, Home};
use sluice::effects::analyze;
use sluice::flow::{Content, Flow};
use sluice::precheck::{Rules, Standing};

fn main() {
    divan::main();
}

#[divan::bench]
fn load() -> Rules {
    let home = Home { dir: "/nonexistent".into() };
    Rules::load(&home, &Config::default()).expect("the built-in rules are valid")
}

fn judge(bencher: Bencher, content: Content) {
    let (rules, flow) = (load(), Flow::new(content, "/home/dev/project", "/home/dev"));
    bencher.bench(|| rules.check(&flow, &analyze(&flow), Standing::default()));
}

#[divan::bench(args = ["cargo test", "grep -rn TODO src | head -20", "python -c 'print(1 + 1)'"])]
fn command(bencher: Bencher, command: &str) {
    judge(bencher, Content::shell(command));
}

#[divan::bench(args = [1, 4, 15], sample_count = 10)]
fn write_megabytes(bencher: Bencher, megabytes: usize) {
    let source = include_str!("../src/precheck/mod.rs");
    let content = source.repeat((megabytes << 20) / source.len());
    let input = json!({ "file_path": "src/big.rs", "content": content });
    judge(bencher, Content::Call { tool: "Write".into(), input });
}
