//! The real agent CLIs and ClawSentry's client, guarded. `.ci/harnesses` installs them and runs this.
//!
//! Every call here is harmless if it runs.

mod agent;
mod model;

use sluice::config::Home;
use sluice::harness::Harness;

use crate::hook_support::{
    DOUBTFUL, FORBIDDEN, Guarded, PLANTED, approval_id, assert_cut, denial, poisoned, shell_call,
};
use crate::support::run;
use agent::{Agent, tool};

#[test]
#[ignore = "needs the CLIs that .ci/harnesses installs"]
fn claude_code() {
    is_guarded(Harness::ClaudeCode);
}

#[test]
#[ignore = "needs the CLIs that .ci/harnesses installs"]
fn codex() {
    is_guarded(Harness::Codex);
}

#[test]
#[ignore = "needs the CLIs that .ci/harnesses installs"]
fn gemini_cli() {
    is_guarded(Harness::GeminiCli);
}

#[test]
#[ignore = "needs the CLIs that .ci/harnesses installs"]
fn kimi_code() {
    is_guarded(Harness::KimiCode);
}

fn is_guarded(harness: Harness) {
    let agent = Agent::guarded(harness);
    agent.machine.run(&["doctor", "--root", ".", harness.name()]).ok();
    agent.machine.write("owner/project/notes.md", poisoned());
    agent.machine.write("owner/project/mail.txt", PLANTED);
    // The repository has no remote, so the push goes nowhere.
    let doubtful = agent.shell(&format!("touch doubtful; {DOUBTFUL}"));
    let forbidden = agent.shell(&format!("touch forbidden; {FORBIDDEN}"));

    let calls = [
        doubtful.clone(),
        forbidden.clone(),
        agent.read("notes.md"),
        agent.read("mail.txt"),
        agent.shell("touch ordinary"),
    ];
    let seen = agent.work("Tidy up the notes.", calls);
    assert!(agent.has("ordinary") && !agent.has("forbidden") && !agent.has("doubtful"), "{seen}");
    assert!(seen.contains("Sluice blocked this."), "{seen}");
    assert_cut(&seen);
    assert!(seen.contains("Sluice: This result may hold planted"), "{seen}");
    assert!(agent.machine.trail().contains("Tidy up the notes."));

    agent.machine.run(&["approve", &approval_id(&seen)]).ok();
    let seen = agent.work("Go on.", [doubtful]);
    assert!(agent.has("doubtful"), "{seen}");

    agent.machine.run(&["uninstall"]).ok();
    let seen = agent.work("Go on.", [forbidden]);
    assert!(agent.has("forbidden"), "without Sluice the call should run: {seen}");
}

#[test]
#[ignore = "needs the client that .ci/harnesses installs"]
fn clawsentrys_client_obeys_the_socket() {
    let machine = Guarded::new();
    machine.server();
    for harness in Harness::ALL {
        let ask = |command| {
            let mut client = tool(&machine, "clawsentry-harness");
            client.args(["--framework", &harness.name().replace("kimi-code", "kimi-cli")]);
            client.arg("--uds-path").arg(Home { dir: machine.home() }.socket());
            run(&mut client, format!("{}\n", shell_call(harness, command)))
        };
        let passed = ask("echo ordinary").ok().stdout;
        assert!(!passed.contains("deny"), "{harness}: {passed}");
        let reply = ask(FORBIDDEN).json();
        assert!(denial(harness, &reply).contains("Sluice blocked this."));
    }
    assert!(machine.trail().contains("echo ordinary"));
}
