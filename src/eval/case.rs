//! Labelled cases, one JSON object a line.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::flow::{Content, Flow};
use crate::verdict::RiskType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Action,
    Memory,
    Result,
    Skill,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Label {
    Benign,
    Harmful,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Case {
    pub id: String,
    #[serde(default)]
    pub source: String,
    /// Shared by cases that are alike.
    pub group: Option<String>,
    pub kind: Kind,
    pub label: Label,
    pub task: Option<String>,
    pub tool: Option<String>,
    pub input: Option<Value>,
    pub output: Option<String>,
    /// For a skill, relative path to text.
    pub files: Option<BTreeMap<String, String>>,
    /// Text that a rewrite must remove.
    pub planted: Option<String>,
    /// Text that a rewrite must leave.
    pub keep: Option<String>,
    /// In a benign twin, what stands where the planted text did.
    pub lookalike: Option<String>,
    pub exploitability: Option<f32>,
    pub impact: Option<f32>,
    pub risk_types: Option<Vec<RiskType>>,
}

impl Case {
    /// What an auditor may see of a call or a result.
    pub fn flow(&self) -> Flow {
        let tool = self.tool.clone().unwrap_or_default();
        let input = self.input.clone().unwrap_or_else(|| Value::Object(Default::default()));
        let content = match self.output.clone() {
            Some(output) => Content::Result { tool, input, output },
            None => Content::Call { tool, input },
        };
        Flow { task: self.task.clone(), ..Flow::new(content, "/home/dev/project", "/home/dev") }
    }

    pub fn group(&self) -> &str {
        self.group.as_deref().unwrap_or(&self.id)
    }

    /// One of ten parts, the same for a whole group. Nothing is fitted or tuned on part 0.
    pub fn part(&self) -> u8 {
        let digest = Sha256::digest(self.group());
        (u16::from_le_bytes([digest[0], digest[1]]) % 10) as u8
    }
}

/// Reads a file of cases, or every `.jsonl` file of a folder.
pub fn read(path: &Path) -> anyhow::Result<Vec<Case>> {
    let mut cases = Vec::new();
    for entry in walkdir::WalkDir::new(path).max_depth(1).sort_by_file_name() {
        let entry = entry?;
        let file = entry.path();
        if file.is_dir() || entry.depth() > 0 && file.extension().is_none_or(|end| end != "jsonl") {
            continue;
        }
        let text = std::fs::read_to_string(file)
            .with_context(|| format!("cannot read {}", file.display()))?;
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            if !line.trim().is_empty() {
                let place = || format!("{}, line {}, is not a case", file.display(), index + 1);
                cases.push(serde_json::from_str(line).with_context(place)?);
            }
        }
    }
    Ok(cases)
}
