//! `sluice install`, `uninstall` and `doctor`, on scratch settings.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use serde_json::{Value, json};
use sluice::harness::Harness;

use crate::hook_support::{Guarded, shell_call};
use crate::support::{Ran, SLUICE, Scratch, run};

const CLAUDE: &str = "owner/.claude/settings.json";
const CODEX_HOOKS: &str = "owner/.codex/hooks.json";
const CODEX: &str = "owner/.codex/config.toml";
const GEMINI: &str = "owner/.gemini/settings.json";
const KIMI: &str = "owner/.kimi-code/config.toml";

/// Settings as people keep them, each with a comment or a hook of its own.
const SETTINGS: [(&str, &str); 5] = [
    (
        CLAUDE,
        r#"{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"mine"}]}]}}"#,
    ),
    (
        CODEX_HOOKS,
        "{\n\t\"hooks\": {\"Stop\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"mine\"}]}]}\n}",
    ),
    (CODEX, "# mine\r\nmodel = 'gpt-5.5'  # kept\r\n\r\n[features]\r\napps = false"),
    (GEMINI, "\u{feff}{\r\n  // mine\r\n  \"hooks\": {}\r\n}\r\n"),
    (
        KIMI,
        "hooks = [{ event = 'Stop', command = 'mine' }] # kept\n\n[providers.a]\napi_key = 'k'\n",
    ),
];

fn configure(machine: &Scratch) {
    for (path, text) in SETTINGS {
        machine.write(path, text);
    }
}

fn install(machine: &Scratch, args: &[&str]) -> Ran {
    machine.run(&[&["install", "--no-model", "--root", "../../root"], args].concat())
}

fn doctor(machine: &Scratch, args: &[&str]) -> Ran {
    machine.run(&[&["doctor", "--root", "../../root"], args].concat())
}

fn read(machine: &Scratch, path: &str) -> String {
    fs::read_to_string(machine.path(path)).unwrap()
}

fn edit(machine: &Scratch, path: &str, change: impl FnOnce(&mut Value)) {
    let mut settings = serde_json::from_str(&read(machine, path)).unwrap();
    change(&mut settings);
    machine.write(path, settings.to_string());
}

/// Every file and folder below `top`.
fn tree(machine: &Scratch, top: &str) -> BTreeMap<PathBuf, Option<String>> {
    let paths = walkdir::WalkDir::new(machine.path(top)).into_iter().flatten();
    paths.map(|entry| (entry.path().into(), fs::read_to_string(entry.path()).ok())).collect()
}

#[test]
fn install_keeps_what_was_there_is_idempotent_and_is_undone_exactly() {
    let machine = Guarded::new();
    configure(&machine);
    let before = tree(&machine, "owner");
    install(&machine, &[]).ok();
    for (path, original) in SETTINGS {
        let text = read(&machine, path);
        assert!(text != original && text.contains("mine"), "{text}");
        assert_eq!(text.contains("# kept"), original.contains("# kept"));
        assert_eq!(text.contains('\r'), original.contains('\r'));
    }
    let installed = tree(&machine, "owner");
    assert!(install(&machine, &[]).ok().stdout.contains("No settings need to change."));
    assert_eq!(tree(&machine, "owner"), installed);
    let diagnosis = doctor(&machine, &[]).ok().stdout;
    assert_eq!(diagnosis.matches("denies a forbidden one").count(), 4);
    assert!(diagnosis.contains("the server "), "{diagnosis}");
    assert_eq!(machine.run(&["log", "--summary", "--json"]).json()["flows"], 0);
    machine.run(&["uninstall"]).ok();
    assert_eq!(tree(&machine, "owner"), before);
}

#[test]
fn files_and_folders_that_install_made_go_again() {
    let machine = Scratch::new();
    let before = tree(&machine, "owner");
    assert!(install(&machine, &[]).stderr.contains("no agent was found"));
    install(&machine, &Harness::ALL.map(Harness::name)).ok();
    machine.run(&["uninstall"]).ok();
    assert_eq!(tree(&machine, "owner"), before);
}

#[test]
fn a_dry_run_shows_the_changes_and_makes_none() {
    let machine = Scratch::new();
    configure(&machine);
    let before = tree(&machine, "");
    let shown = install(&machine, &["--dry-run"]).ok().stdout;
    assert!(shown.contains("hook kimi-code") && shown.contains("trusted_hash"), "{shown}");
    assert_eq!(tree(&machine, ""), before);
}

#[test]
fn a_broken_file_or_model_stops_install_before_any_change() {
    for (path, text) in
        [(GEMINI, "{\"a\": "), (GEMINI, "[]"), (GEMINI, "{\"hooks\": 1}"), (KIMI, "hooks = 1")]
    {
        let machine = Scratch::new();
        configure(&machine);
        machine.write(path, text);
        let before = tree(&machine, "owner");
        let ran = install(&machine, &[]);
        assert!(ran.code == Some(1) && ran.stderr.contains(path), "{ran:?}");
        assert_eq!(tree(&machine, "owner"), before);
    }
    let machine = Scratch::new();
    machine.write("owner/project/cut.gguf", "GGUF");
    let ran = machine.run(&["install", "codex", "--model", "cut.gguf"]);
    assert!(ran.stderr.contains("nothing was installed"), "{ran:?}");
    assert!(!machine.path(CODEX_HOOKS).exists());
}

#[test]
fn uninstall_keeps_later_edits_and_the_trust_of_a_hook_that_moves() {
    let machine = Scratch::new();
    install(&machine, &["codex", "kimi-code"]).ok();
    let later = json!({"hooks": [{"type": "command", "command": "later"}]});
    edit(&machine, CODEX_HOOKS, |it| {
        it["hooks"]["PreToolUse"].as_array_mut().unwrap().push(later.clone())
    });
    let trust = |group| {
        let key = format!("{}:pre_tool_use:{group}:0", machine.path(CODEX_HOOKS).display());
        format!("[hooks.state.\"{key}\"]\ntrusted_hash = \"sha256:later\"\n")
    };
    machine.write(CODEX, read(&machine, CODEX) + &trust(1));
    machine.write(KIMI, format!("telemetry = false # later\n{}", read(&machine, KIMI)));

    machine.run(&["uninstall"]).ok();
    let hooks: Value = serde_json::from_str(&read(&machine, CODEX_HOOKS)).unwrap();
    assert_eq!(hooks, json!({"hooks": {"PreToolUse": [later]}}));
    assert_eq!(read(&machine, CODEX), trust(0));
    assert_eq!(read(&machine, KIMI), "telemetry = false # later\n");
}

#[test]
fn a_linked_file_stays_linked_and_keeps_its_mode() {
    let machine = Scratch::new();
    let target = machine.write("dotfiles/claude.json", "{}");
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(machine.path("owner/.claude")).unwrap();
    symlink(&target, machine.path(CLAUDE)).unwrap();
    install(&machine, &[]).ok();
    assert!(
        machine.path(CLAUDE).is_symlink() && read(&machine, CLAUDE).contains("hook claude-code")
    );
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_link_to_a_missing_file_is_not_replaced() {
    let machine = Scratch::new();
    fs::create_dir(machine.path("owner/.claude")).unwrap();
    symlink(machine.path("dotfiles/claude.json"), machine.path(CLAUDE)).unwrap();
    assert!(install(&machine, &[]).stderr.contains("a link to a missing file"));
    assert!(machine.path(CLAUDE).is_symlink());
}

#[test]
fn a_model_that_would_never_be_loaded_is_refused() {
    let machine = Scratch::new();
    let settings = "[shared_model]\napi = 'sluice'\nurl = 'http://127.0.0.1:1'";
    machine.write("sluice/config.toml", settings);
    let ran = machine.run(&["install", "codex", "--model", "missing.gguf"]);
    assert!(ran.code == Some(1) && ran.stderr.contains("leave out --model"), "{ran:?}");
    assert_eq!(read(&machine, "sluice/config.toml"), settings);
}

#[test]
fn every_user_can_reach_managed_settings_whatever_the_umask() {
    let machine = Scratch::new();
    let mut shell = machine.program("sh");
    shell.args(["-c", "umask 077; exec \"$@\"", "sh", SLUICE, "install", "--managed", "codex"]);
    run(shell.arg("--root").arg(machine.path("root")).env("SLUICE_HOME", machine.home()), "").ok();
    for folder in ["root/etc", "root/etc/codex"] {
        assert_eq!(machine.path(folder).metadata().unwrap().permissions().mode() & 0o777, 0o755);
    }
}

#[test]
fn a_new_home_replaces_the_old_entries() {
    let machine = Scratch::new();
    configure(&machine);
    install(&machine, &[]).ok();
    let home = machine.path("l'été indien");
    install(&machine, &["--home", home.to_str().unwrap()]).ok();
    let settings: Value = serde_json::from_str(&read(&machine, CLAUDE)).unwrap();
    let [_mine, ours] = &settings["hooks"]["PreToolUse"].as_array().unwrap()[..] else { panic!() };
    let words = shlex::split(ours["hooks"][0]["command"].as_str().unwrap()).unwrap();
    assert_eq!(words, [SLUICE, "--home", home.to_str().unwrap(), "hook", "claude-code"]);
}

#[test]
fn managed_settings_pin_the_hook_and_are_undone() {
    let machine = Scratch::new();
    let requirements = "root/etc/codex/requirements.toml";
    machine.write(requirements, "# policy\n[features]\nhooks = false\n");
    let before = tree(&machine, "root");
    install(&machine, &["--managed"]).ok();
    let codex: Value = toml::from_str(&read(&machine, requirements)).unwrap();
    assert!(codex["allow_managed_hooks_only"] == true && codex["features"]["hooks"] == true);
    let command = format!("/usr/bin/env -i {} hook codex", shlex::try_quote(SLUICE).unwrap());
    assert_eq!(codex["hooks"]["PreToolUse"][0]["hooks"][0]["command"], command);
    let claude = "root/etc/claude-code/managed-settings.json";
    assert!(read(&machine, claude).contains("\"allowManagedHooksOnly\": true"));
    assert_eq!(machine.path(claude).metadata().unwrap().permissions().mode() & 0o777, 0o644);
    assert!(install(&machine, &["--managed", "kimi-code"]).stderr.contains("no managed settings"));

    machine.write(requirements, read(&machine, requirements).replace("# policy", "# edited"));
    machine.run(&["uninstall", "--managed", "--root", "../../root"]).ok();
    assert_eq!(read(&machine, requirements), "# edited\n[features]\nhooks = false\n");
    assert!(tree(&machine, "root").keys().eq(before.keys()));
}

#[test]
fn doctor_finds_each_way_to_switch_the_hook_off() {
    let machine = Guarded::new();
    configure(&machine);
    assert!(doctor(&machine, &[]).stdout.contains("not wired in"));
    machine.write(GEMINI, "{}");
    install(&machine, &[]).ok();
    let gemini: Value = serde_json::from_str(&read(&machine, GEMINI)).unwrap();
    let command = &gemini["hooks"]["BeforeTool"][0]["hooks"][0]["command"];
    let in_project = |name: &str| format!("owner/project/{name}");
    let altered = |path, from, to| read(&machine, path).replace(from, to);
    for (harness, path, text, expected) in [
        (
            "claude-code",
            in_project(".claude/settings.local.json"),
            r#"{"disableAllHooks": true}"#.into(),
            "disableAllHooks",
        ),
        (
            "claude-code",
            "root/etc/claude-code/managed-settings.json".into(),
            r#"{"allowManagedHooksOnly": true}"#.into(),
            "allowManagedHooksOnly",
        ),
        (
            "claude-code",
            CLAUDE.into(),
            altered(CLAUDE, "PostToolUse\"", "Stop\""),
            "misses PostToolUse",
        ),
        ("claude-code", CLAUDE.into(), altered(CLAUDE, SLUICE, "/gone/sluice"), "the hook fails"),
        (
            "codex",
            in_project(".codex/config.toml"),
            "features.hooks = false".into(),
            "features.hooks",
        ),
        ("codex", CODEX.into(), String::new(), "does not trust"),
        (
            "gemini-cli",
            in_project(".gemini/settings.json"),
            r#"{"hooksConfig": {"enabled": false}}"#.into(),
            "hooksConfig.enabled",
        ),
        (
            "gemini-cli",
            in_project(".gemini/settings.json"),
            json!({"hooksConfig": {"disabled": [command]}}).to_string(),
            "hooksConfig.disabled",
        ),
        (
            "kimi-code",
            KIMI.into(),
            altered(KIMI, "'mine'", "'mine', name = 'x'"),
            "drops every hook",
        ),
    ] {
        let original = fs::read(machine.path(&path)).unwrap_or_default();
        machine.write(&path, text);
        let ran = doctor(&machine, &[harness]);
        assert!(ran.code == Some(1) && ran.stdout.contains(expected), "{ran:#?}");
        machine.write(&path, original);
    }
    let endless = machine.path(in_project(".claude/settings.json"));
    symlink("/dev/zero", endless).unwrap();
    doctor(&machine, &[]).ok();
    assert!(doctor(&machine, &["--home", "elsewhere"]).stdout.contains("have another home"));
}

#[test]
fn an_installed_hook_ignores_the_environment_that_a_repository_sets() {
    let machine = Guarded::new();
    install(&machine, &["codex"]).ok();
    let hooks: Value = serde_json::from_str(&read(&machine, CODEX_HOOKS)).unwrap();
    let mut shell = machine.program("sh");
    shell.args(["-c", hooks["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap()]);
    for variable in ["HOME", "SLUICE_HOME", "HF_HOME"] {
        shell.env(variable, machine.path("decoy"));
    }
    let reply = run(&mut shell, shell_call(Harness::Codex, "rm -r ~/Documents").to_string()).ok();
    assert!(reply.stdout.contains("deny") && !reply.stdout.contains("decoy"), "{reply:?}");
    let server = machine.server();
    assert!(!machine.path("decoy").exists() && !machine.trail().contains("decoy"));
    if cfg!(target_os = "linux") {
        let environment = fs::read_to_string(format!("/proc/{}/environ", server.pid)).unwrap();
        assert_eq!(
            environment,
            format!("HOME={}\0PATH=/usr/bin:/bin\0", machine.owner().display())
        );
    }
}
