//! What holds for every command.

use crate::support::Scratch;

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
