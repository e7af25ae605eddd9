//! The owner's approvals. Each is a file, so a running server and a lone hook see the same ones.

use std::fs;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::denial::{EFFECTS, storable};
use crate::action::Action;
use crate::config::{Home, PRIVATE, replace_file};
use crate::effects::{Analysis, Effect};
use crate::flow::{Content, Flow};

const FORMAT: u32 = 1;
/// How long an approval waits for the agent to try again.
const PATIENCE: SignedDuration = SignedDuration::from_hours(24);

/// What approving a stopped flow would let through. The trail keeps it, since the flow itself is
/// stored with its secrets masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub digest: String,
    /// Those that are not routine.
    pub effects: Vec<Effect>,
}

impl Ticket {
    pub fn new(digest: String, analysis: &Analysis) -> Self {
        let unusual = analysis.effects.iter().filter(|effect| !effect.is_routine());
        Self { digest, effects: unusual.filter_map(storable).take(EFFECTS).collect() }
    }
}

/// Names a flow with its folder and the scripts that it runs, so that no approval outlives an edit
/// to one of them.
pub fn digest(flow: &Flow, analysis: &Analysis) -> String {
    let content = match (&flow.content, flow.action()) {
        // An agent words the description of a command anew each time.
        (Content::Call { .. }, Action::Shell { command, dir }) => serde_json::json!([command, dir]),
        (content, _) => serde_json::json!(content),
    };
    let scripts: Vec<_> = analysis.scripts.iter().map(|script| &script.hash).collect();
    let whole = serde_json::json!([flow.cwd.to_string_lossy(), content, scripts]);
    hex::encode(&Sha256::digest(whole.to_string())[..16])
}

/// The flows that the owner has approved, by digest.
pub struct Approvals {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Approval {
    version: u32,
    /// The flow on the trail that was approved.
    id: String,
    /// `None` for one that stands.
    once_until: Option<Timestamp>,
}

impl Approvals {
    pub fn of(home: &Home) -> Self {
        Self { folder: home.dir.join("approved") }
    }

    pub fn add(&self, id: &str, digest: &str, always: bool) -> anyhow::Result<()> {
        anyhow::ensure!(hex::decode(digest).is_ok(), "the trail's entry for {id} is damaged");
        let once_until = (!always).then(|| Timestamp::now() + PATIENCE);
        let approval = Approval { version: FORMAT, id: id.into(), once_until };
        replace_file(&self.folder.join(digest), serde_json::to_string(&approval)? + "\n", PRIVATE)
    }

    pub fn covers(&self, digest: &str) -> bool {
        self.read(digest).is_some()
    }

    /// Uses an approval. Of several callers only one gets one that was given once.
    pub fn redeem(&self, digest: &str) -> bool {
        self.read(digest).is_some_and(|approval| {
            approval.once_until.is_none() || fs::remove_file(self.folder.join(digest)).is_ok()
        })
    }

    fn read(&self, digest: &str) -> Option<Approval> {
        let approval: Approval =
            serde_json::from_slice(&fs::read(self.folder.join(digest)).ok()?).ok()?;
        let is_current = approval.once_until.is_none_or(|until| Timestamp::now() < until);
        (approval.version == FORMAT && is_current).then_some(approval)
    }
}
