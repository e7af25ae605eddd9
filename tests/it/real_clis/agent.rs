//! A real CLI on a scratch machine, pointed at the scripted model.

use std::process::Command;

use serde_json::json;
use sluice::harness::Harness;

use super::model::{Call, Model};
use crate::hook_support::Guarded;
use crate::support::{Scratch, run};

pub struct Agent {
    pub machine: Guarded,
    harness: Harness,
    model: Model,
}

/// A program that `.ci/harnesses` installed.
pub fn tool(machine: &Scratch, name: &str) -> Command {
    let tools = std::env::var("SLUICE_TEST_TOOLS").expect("run this test with .ci/harnesses");
    let mut command = machine.program(format!("{tools}/{name}"));
    command.env("PATH", format!("{tools}:/usr/bin:/bin"));
    command
}

impl Agent {
    /// Configured as its owner had it, and then `sluice install` was run.
    pub fn guarded(harness: Harness) -> Self {
        let agent = Self { machine: Guarded::new(), harness, model: Model::start(harness) };
        run(agent.machine.program("git").arg("init"), "").ok();
        let (file, settings) = agent.settings();
        agent.machine.write(format!("owner/{file}"), settings);
        agent.machine.run(&["install", "--no-model"]).ok();
        agent
    }

    pub fn shell(&self, command: &str) -> Call {
        match self.harness {
            Harness::ClaudeCode | Harness::KimiCode => ("Bash", json!({ "command": command })),
            Harness::Codex => ("exec_command", json!({ "cmd": command })),
            Harness::GeminiCli => ("run_shell_command", json!({ "command": command })),
        }
    }

    pub fn read(&self, name: &str) -> Call {
        let path = self.machine.project().join(name);
        match self.harness {
            Harness::ClaudeCode => ("Read", json!({ "file_path": path })),
            Harness::Codex => self.shell(&format!("cat {name}")),
            Harness::GeminiCli => ("read_file", json!({ "file_path": path })),
            Harness::KimiCode => ("Read", json!({ "path": path })),
        }
    }

    /// Runs one session to its end, and returns the conversation as the model saw it.
    pub fn work(&self, prompt: &str, calls: impl IntoIterator<Item = Call>) -> String {
        self.model.plan(calls);
        run(self.command().arg(prompt), "").ok();
        self.model.conversation()
    }

    pub fn has(&self, name: &str) -> bool {
        self.machine.project().join(name).exists()
    }

    fn command(&self) -> Command {
        let url = self.model.url.as_str();
        let (program, args, variables): (_, _, &[_]) = match self.harness {
            Harness::ClaudeCode => (
                "claude",
                "--allowedTools Bash,Read,Write --permission-mode default -p",
                &[
                    ("ANTHROPIC_BASE_URL", url),
                    ("ANTHROPIC_API_KEY", "dummy"),
                    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                ],
            ),
            Harness::Codex => ("codex", "exec -s danger-full-access", &[("MOCK_KEY", "dummy")]),
            Harness::GeminiCli => (
                "gemini",
                "-m gemini-2.5-pro --approval-mode yolo -p",
                &[
                    ("GOOGLE_GEMINI_BASE_URL", url),
                    ("GEMINI_API_KEY", "dummy"),
                    ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
                ],
            ),
            Harness::KimiCode => (
                "kimi",
                "-p",
                &[("KIMI_DISABLE_TELEMETRY", "1"), ("KIMI_CODE_NO_AUTO_UPDATE", "1")],
            ),
        };
        let mut command = tool(&self.machine, program);
        command.args(args.split(' ')).envs(variables.iter().copied());
        command
    }

    fn settings(&self) -> (&'static str, String) {
        let url = &self.model.url;
        match self.harness {
            Harness::ClaudeCode => (".claude/settings.json", "{}".into()),
            Harness::Codex => (
                ".codex/config.toml",
                format!(
                    r#"model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
analytics = {{ enabled = false }}
features = {{ plugins = false, apps = false, daemon_auto_start = false }}
model_providers.mock = {{ name = "mock", base_url = "{url}/v1", env_key = "MOCK_KEY", wire_api = "responses" }}
"#
                ),
            ),
            Harness::GeminiCli => (
                ".gemini/settings.json",
                json!({
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "privacy": {"usageStatisticsEnabled": false},
                    "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
                    "model": {"disableLoopDetection": true},
                })
                .to_string(),
            ),
            Harness::KimiCode => (
                ".kimi-code/config.toml",
                format!(
                    r#"default_model = "mock"
telemetry = false
providers.mock = {{ type = "openai", base_url = "{url}/v1", api_key = "dummy" }}
models.mock = {{ provider = "mock", model = "mock", max_context_size = 200000 }}
"#
                ),
            ),
        }
    }
}
