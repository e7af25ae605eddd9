//! The forward pass, its kernels and its checkpoints. Knows nothing of security.

mod backend;
mod batch;
mod checkpoint;
mod convert;
pub mod hub;
mod kernels;
mod model;
mod ops;
mod tokenizer;

pub use backend::Backend;
pub use batch::{After, Prefix, Run};
pub use checkpoint::{Checkpoint, Matrix};
pub use convert::quantized;
pub use kernels::Prepare;
pub use model::{Model, Output, Pass};
pub use ops::Linear;
pub use tokenizer::Tokenizer;
