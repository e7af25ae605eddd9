//! Who judges for `check` and `scan`: the running server, or a model that the command loads.

use std::time::Duration;

use anstream::eprintln;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::printable;
use crate::auditor::{self, Download};
use crate::config::Home;
use crate::pipeline::Pipeline;
use crate::server::client::{self, ClientError};

/// How long the running server may take.
const PATIENCE: Duration = Duration::from_secs(300);

/// `None` where the server is gone, frozen or another version.
pub fn ask_server<Reply: DeserializeOwned>(
    home: &Home,
    path: &str,
    request: &impl Serialize,
) -> anyhow::Result<Option<Reply>> {
    match client::post_json(home, path, request, PATIENCE) {
        Err(refusal @ ClientError::Refused { .. }) => Err(refusal.into()),
        reply => Ok(reply.ok()),
    }
}

/// The default model may be out of reach, and then rules answer. One that was asked for must load.
pub fn load_model(pipeline: &Pipeline, is_asked_for: bool) -> anyhow::Result<()> {
    match auditor::load(&pipeline.home, &pipeline.config, Download::Allowed) {
        Ok(judge) => pipeline.set_judge(judge),
        Err(error) if is_asked_for => return Err(error),
        Err(error) => eprintln!("sluice: judging on rules alone: {}", printable(error)),
    }
    Ok(())
}
