//! Takes one event through the pipeline.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::adapter::{Adapter, Ruling, Stage};
use super::owner;
use super::payload::Payload;
use crate::action::Action;
use crate::budget::Budget;
use crate::effects::{self, Capability, Provenance, Scope, Tag};
use crate::flow::{Content, Flow, MAX_PAYLOAD};
use crate::pipeline::Pipeline;
use crate::verdict::Verdict;

const REST_WITHHELD: &str = "[Sluice withheld the rest of this result: this harness shows it only \
    the start, and it could not clear the rest. Ask for a smaller part, or save it to a file and \
    read that.]";

/// Where the part of a result that the hook was not shown comes from.
enum Origin {
    /// Only withholding it is safe.
    Outside,
    /// These can be screened on disk. With none, it is a local program's own output.
    Files(Vec<PathBuf>),
}

pub struct Exchange<'a> {
    pub pipeline: &'a Pipeline,
    pub adapter: &'a dyn Adapter,
    pub payload: &'a Payload,
    pub budget: &'a Budget,
}

impl Exchange<'_> {
    pub fn rule(&self, stage: Stage) -> anyhow::Result<Ruling> {
        match stage {
            Stage::Start => Ok(Ruling::Pass),
            Stage::Prompt => self.prompt(),
            Stage::Call | Stage::Permission => Ok(Ruling::of(&self.call(stage)?)),
            Stage::Result | Stage::Failure => self.result(),
        }
    }

    /// Only the owner's own words become the task. An attached file is screened like any other.
    fn prompt(&self) -> anyhow::Result<Ruling> {
        let prompt = self.adapter.prompt(self.payload);
        if let Some(session) = &self.payload.session_id
            && !self.payload.is_subagent()
            && !prompt.owners.trim().is_empty()
        {
            self.pipeline.remember_prompt(session, prompt.owners.trim());
        }
        let ruling = self.screen("attached_file", &json!({}), prompt.attached)?;
        Ok(ruling.into_warning().map_or(Ruling::Pass, Ruling::Warn))
    }

    fn call(&self, stage: Stage) -> anyhow::Result<Verdict> {
        let (tool, input) = (self.tool()?, self.payload.tool_input.clone());
        ensure!(!input.is_null(), "the payload has no tool_input");
        let mut flow = self.flow(Content::Call { tool, input })?;
        flow.permission_request = stage == Stage::Permission;
        Ok(self.pipeline.audit(&flow, self.budget))
    }

    fn result(&self) -> anyhow::Result<Ruling> {
        let (tool, input) = (self.tool()?, &self.payload.tool_input);
        let shown = self.adapter.output(self.payload);
        if !self.adapter.is_cut_short(self.payload) {
            return self.screen(&tool, input, shown);
        }
        let keep_rest = match self.origin(&tool, input)? {
            Origin::Outside => false,
            Origin::Files(paths) if paths.is_empty() => true,
            Origin::Files(paths) => {
                if let Some(files) = read_all(&paths)
                    && self.screen(&tool, input, format!("{shown}\n{files}"))? == Ruling::Pass
                {
                    return Ok(Ruling::Pass);
                }
                false
            }
        };
        let start_only = |start: &str| Ruling::Replace {
            content: format!("{start}\n{REST_WITHHELD}").into(),
            note: REST_WITHHELD.into(),
        };
        Ok(match self.screen(&tool, input, shown.clone())? {
            Ruling::Pass if keep_rest || self.pipeline.config.observes(&self.payload.folder()) => {
                Ruling::Pass
            }
            Ruling::Pass => start_only(&shown),
            Ruling::Warn(warning) => start_only(&format!("{shown}\n[{warning}]")),
            Ruling::Replace { content, .. } => start_only(content.as_str().unwrap_or_default()),
            stopped => stopped,
        })
    }

    fn origin(&self, tool: &str, input: &Value) -> anyhow::Result<Origin> {
        let call = self.flow(Content::Call { tool: tool.into(), input: input.clone() })?;
        let effects = effects::analyze(&call).effects;
        let direct = || effects.iter().filter(|effect| effect.provenance == Provenance::Call);
        let downloads = direct().any(|effect| {
            matches!(effect.capability, Capability::Fetch | Capability::Send)
                && effect.scope != Scope::Loopback
                && !effect.has(Tag::Installs)
        });
        let is_web = matches!(call.action(), Action::Fetch { .. }) || tool == "WebSearch";
        if downloads || is_web || tool.starts_with("mcp__") {
            return Ok(Origin::Outside);
        }
        let read = direct().filter(|it| it.capability == Capability::Read && it.is_on_path());
        let paths = read.map(|effect| PathBuf::from(&effect.target));
        Ok(Origin::Files(paths.filter(|path| path.is_file()).collect()))
    }

    fn screen(&self, tool: &str, input: &Value, output: String) -> anyhow::Result<Ruling> {
        if output.is_empty() {
            return Ok(Ruling::Pass);
        }
        let content = Content::Result { tool: tool.into(), input: input.clone(), output };
        Ok(Ruling::of(&self.pipeline.audit(&self.flow(content)?, self.budget)))
    }

    fn tool(&self) -> anyhow::Result<String> {
        let tool = self.adapter.tool(self.payload).filter(|tool| !tool.is_empty());
        tool.context("the payload has no tool_name")
    }

    fn flow(&self, content: Content) -> anyhow::Result<Flow> {
        Ok(Flow {
            session: self.payload.session_id.clone(),
            harness: Some(self.adapter.name().into()),
            subagent: self.payload.is_subagent(),
            ..Flow::new(content, self.payload.folder(), owner::home_folder(&self.pipeline.home)?)
        })
    }
}

/// `None` past the size limit.
fn read_all(paths: &[PathBuf]) -> Option<String> {
    let mut bytes = Vec::new();
    for path in paths {
        let room = MAX_PAYLOAD.checked_sub(bytes.len())?;
        File::open(path).ok()?.take(room as u64 + 1).read_to_end(&mut bytes).ok()?;
        bytes.push(b'\n');
    }
    (bytes.len() <= MAX_PAYLOAD).then(|| String::from_utf8_lossy(&bytes).into_owned())
}
