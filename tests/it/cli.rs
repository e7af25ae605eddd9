//! What holds for every command.

use crate::support::{Scratch, run};

#[test]
fn a_usage_error_does_not_exit_like_a_block() {
    let ran = Scratch::new().run(&["no-such-command"]);
    assert_eq!(ran.code, Some(1));
    assert!(ran.stderr.contains("no-such-command"), "{ran:?}");
}

#[test]
fn completions_name_the_options() {
    assert!(Scratch::new().run(&["completions", "bash"]).ok().stdout.contains("--home"));
}

#[test]
fn each_commands_help_starts_with_its_own_description() {
    let scratch = Scratch::new();
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let overview = scratch.run(&["--help"]).ok().stdout;
    let rows = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = rows.map_while(|row| row.split_whitespace().next().filter(|name| *name != "help"));
    let checked = names.inspect(|name| {
        let help = scratch.run(&[name, "--help"]).ok().stdout;
        let row = format!("{name} {}", help.lines().next().unwrap());
        assert!(words(&overview).contains(&words(&row)), "{row}");
    });
    assert!(checked.count() > 15);
}

#[test]
fn a_reader_that_has_gone_is_no_error_and_no_allow() {
    let scratch = Scratch::new();
    for args in [&["check", "sluice stop"][..], &["log"], &["completions", "zsh"], &["config"]] {
        let (_, closed) = std::io::pipe().unwrap();
        let output = scratch.command(args).stdout(closed).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{args:?}");
        assert!(args[0] != "check" || !output.status.success());
    }
}

#[test]
fn colour_can_be_forced_and_no_color_wins() {
    let scratch = Scratch::new();
    for (variables, is_coloured) in
        [(&[][..], false), (&["CLICOLOR_FORCE"], true), (&["CLICOLOR_FORCE", "NO_COLOR"], false)]
    {
        for args in [&["check", "ls"][..], &["log"], &["--help"]] {
            let ran = run(scratch.command(args).envs(variables.iter().map(|it| (it, "1"))), "");
            assert_eq!(ran.stdout.contains('\u{1b}'), is_coloured, "{args:?} {variables:?}");
        }
    }
}

#[test]
fn an_empty_variable_is_no_home() {
    let scratch = Scratch::new();
    let shown = run(scratch.command(&["config"]).env("SLUICE_HOME", ""), "").ok().stdout;
    assert!(shown.contains(scratch.owner().to_str().unwrap()) && !shown.contains("project"));
}

#[test]
fn an_error_shows_neither_a_secret_nor_an_escape_from_the_file_that_it_quotes() {
    let scratch = Scratch::new();
    scratch.write("owner/.kimi-code/config.toml", "password = 'swordfish' \u{1b}[2J");
    let ran = run(scratch.command(&["install", "--no-model"]).env("CLICOLOR_FORCE", "1"), "");
    assert!(ran.stderr.contains("line 1"), "{ran:?}");
    assert!(!ran.stderr.contains("swordfish") && !ran.stderr.contains('\u{1b}'), "{ran:?}");

    let diagnosis = scratch.run(&["doctor", "kimi-code"]).stdout;
    assert!(diagnosis.contains("line 1") && !diagnosis.contains("swordfish"), "{diagnosis}");

    let token = ["ghp", "Zk39fQp2Lx8wT5vB1nM7cR4yH6jD0sGa2EuW"].join("_");
    scratch.write("sluice/config.toml", format!("arbiter = '{token}'"));
    let ran = scratch.run_with(&["hook", "codex"], r#"{"hook_event_name": "SessionStart"}"#);
    assert!(ran.stdout.contains("line 1") && !format!("{ran:?}").contains(&token), "{ran:?}");
}
