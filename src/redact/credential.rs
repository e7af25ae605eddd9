//! Passwords in URLs, and in the short options of programs that log in.

use std::ops::Range;

use super::{Scan, is_placeholder};

/// The password of `user:password@host`, or a token in the user's place.
pub(super) fn in_url(scan: &mut Scan) -> Option<Range<usize>> {
    let start = scan.at;
    let authority = scan.take_while(|c| !c.is_whitespace() && !"/\"'`\\,".contains(c));
    let login = &authority[..authority.rfind('@')?];
    let is_token = login.len() >= 20 && login.contains(|c: char| c.is_ascii_digit());
    let skipped = login.find(':').map(|colon| colon + 1).or(is_token.then_some(0))?;
    (!is_placeholder(&login[skipped..])).then_some(start + skipped..start + login.len())
}

/// A program, and its options that take a password.
pub struct Options {
    pub program: &'static str,
    flags: &'static [&'static str],
    /// The value is `user:password`.
    with_user: bool,
}

pub static OPTIONS: &[Options] = &[
    Options {
        program: "curl ",
        flags: &["-u ", "--user ", "--proxy-user ", "-u"],
        with_user: true,
    },
    Options { program: "mysql", flags: &["-p"], with_user: false },
    Options { program: "mariadb", flags: &["-p"], with_user: false },
    Options { program: "sshpass ", flags: &["-p ", "-p"], with_user: false },
    Options { program: " login ", flags: &["-p "], with_user: false },
    Options { program: "redis-cli ", flags: &["-a "], with_user: false },
];

impl Options {
    pub(super) fn read(&self, scan: &mut Scan) -> Option<Range<usize>> {
        let ends_command = |c: char| "\n;|&".contains(c);
        let in_word = |c: char| !c.is_whitespace() && !ends_command(c) && !"\"'\\".contains(c);
        loop {
            scan.take_while(|c| c != '-' && c != '\\' && !ends_command(c));
            let follows_space = scan.text[..scan.at].ends_with([' ', '\t']);
            if follows_space && self.flags.iter().any(|flag| scan.eat(flag)) {
                break;
            }
            if !["-", "\\\n", "\\"].iter().any(|other| scan.eat(other)) {
                return None;
            }
        }
        let mut span = scan.quoted().unwrap_or_else(|| {
            let word = scan.take_while(in_word);
            scan.span_of(word)
        });
        if self.with_user {
            span.start += scan.text[span.clone()].find(':')? + 1;
        }
        let value = &scan.text[span.clone()];
        // As in `docker run --name mysql -p3306:3306`.
        let is_ports = value.contains(':') && value.chars().all(|c| c.is_ascii_digit() || c == ':');
        (!is_placeholder(value) && !is_ports).then_some(span)
    }
}
