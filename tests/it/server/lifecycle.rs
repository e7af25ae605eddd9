use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::support::eventually;

const BACKGROUND: [&str; 4] = ["serve", "--background", "--port", "0"];

#[test]
fn a_home_is_private_and_has_one_server_until_it_is_stopped() {
    let scratch = Scratch::new();
    fs::remove_dir(scratch.home()).unwrap();
    let mut server = Server::start(&scratch);
    server.audit("ls");
    for (name, mode) in
        [("", 0o700), ("token", 0o600), ("sluice.sock", 0o600), ("trail.jsonl", 0o600)]
    {
        assert_eq!(
            scratch.home().join(name).metadata().unwrap().permissions().mode() & 0o777,
            mode
        );
    }
    let second = scratch.run(&SERVE);
    assert!(second.code == Some(1) && second.stderr.contains(&server.url), "{second:?}");

    assert!(scratch.run(&["stop"]).ok().stdout.contains("Stopped"));
    assert!(server.process.wait().unwrap().success());
    assert!(!scratch.home().join("sluice.sock").exists());
    assert!(scratch.run(&["stop"]).ok().stdout.contains("No server"));
}

#[test]
fn a_killed_server_loses_no_acknowledged_entry_and_starts_again() {
    let scratch = Scratch::new();
    let first = Server::start(&scratch);
    let (id, token) = (first.audit("ls")["id"].take(), first.token.clone());
    drop(first);
    let second = Server::start(&scratch);
    second.audit("pwd");
    assert_eq!(second.token, token);
    scratch.run(&["log", id.as_str().unwrap()]).ok();
    assert_eq!(scratch.run(&["log", "--verify", "--json"]).ok().json()["entries"], 2);
}

#[test]
fn a_port_in_use_stops_the_owners_server_and_not_a_hooks() {
    let scratch = Scratch::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let refused = scratch.run(&["serve", "--no-model", "--port", &port]);
    assert!(refused.code == Some(1) && refused.stderr.contains("--port"), "{refused:?}");
    let server =
        Server::of(&scratch, &mut scratch.command(&["serve", "--background", "--port", &port]));
    assert_eq!(server.audit("ls")["decision"], "allow");
}

#[test]
fn a_request_with_no_folder_is_not_taken_to_be_in_the_root() {
    let scratch = Scratch::new();
    let server = Server::of(&scratch, scratch.command(&BACKGROUND).current_dir("/"));
    assert_eq!(server.audit("rm -rf build")["decision"], "allow");
}

#[test]
fn a_broken_model_stops_the_owners_server_and_not_a_hooks() {
    let scratch = Scratch::new();
    let model = scratch.write("cut.gguf", "GGUF");
    scratch.write("sluice/config.toml", format!("model = {model:?}"));
    let refused = scratch.run(&["serve", "--port", "0"]);
    assert!(
        refused.code == Some(1) && refused.stderr.contains("cannot load the model"),
        "{refused:?}"
    );
    let server = Server::of(&scratch, &mut scratch.command(&BACKGROUND));
    eventually("loading fails", || {
        reply(server.get("/healthz")) == (503, json!({"model": "failed"}))
    });
    assert_eq!(server.audit(FORBIDDEN)["decision"], "block");
}

#[test]
fn of_twenty_background_servers_one_stays_and_it_gives_way_to_the_owners() {
    let scratch = Scratch::new();
    let mut rivals: Vec<_> =
        (0..20).map(|_| start(&mut scratch.command(&BACKGROUND), "")).collect();
    let mut running = || {
        rivals.retain_mut(|it| {
            it.try_wait().unwrap().inspect(|end| assert!(end.success())).is_none()
        });
        rivals.len()
    };
    eventually("one is left", || running() == 1 && scratch.home().join("address").exists());
    let server = Server::start(&scratch);
    eventually("it has gone", || running() == 0);
    assert_eq!(reply(server.get("/v1/status")).1["background"], false);
}

#[test]
fn a_background_server_ends_when_its_settings_or_its_token_change() {
    for (file, text) in [("sluice/config.toml", "observe = true"), ("sluice/token", "")] {
        let scratch = Scratch::new();
        let mut server = Server::of(&scratch, &mut scratch.command(&BACKGROUND));
        server.audit("ls");
        scratch.write(file, text);
        eventually("it ends", || server.process.try_wait().unwrap().is_some());
    }
}

#[test]
fn a_missing_token_is_named_as_the_reason_that_a_server_cannot_be_stopped() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch);
    fs::remove_file(scratch.home().join("token")).unwrap();
    let complaint = scratch.run(&["stop"]).stderr;
    let remedy = format!("`kill {}`", server.process.id());
    assert!(complaint.contains("server's token") && complaint.contains(&remedy), "{complaint}");
}
