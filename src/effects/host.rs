//! Where an address leads.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::value::HOLE;
use super::{Capability, Effect, Scope, table};

const TABLE: &str = include_str!("tables/hosts.txt");

static HOSTS: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| table::entries(TABLE).collect());

/// An effect on the host of a URL, of `user@host:path`, or of a bare name.
pub fn effect(capability: Capability, address: &str) -> Effect {
    let host = host_of(address);
    let meaning = domains(&host).find_map(|domain| HOSTS.get(domain)).copied().unwrap_or_default();
    let loopback = host.parse::<std::net::Ipv4Addr>().is_ok_and(|ip| ip.is_loopback());
    let scope = if loopback || meaning == "loopback" { Scope::Loopback } else { Scope::Remote };
    Effect::new(capability, host, scope).tagged(table::tags(meaning))
}

/// A host's name, then each domain above it.
pub fn domains(host: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(host), |name| Some(name.split_once('.')?.1)).take(128)
}

fn host_of(address: &str) -> String {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    let host = match host.find(']') {
        Some(end) => &host[..=end],
        None => host.split(':').next().unwrap_or_default(),
    };
    // Clients disagree on where a host with a backslash ends.
    if host.len() > 255 || authority.contains('\\') || address.is_empty() {
        return HOLE.into();
    }
    // This also reads an address that is spelled as one number, or in hex.
    let name = if host.is_empty() { "localhost" } else { host.trim_end_matches('.') };
    url::Host::parse(name).map_or_else(|_| name.to_lowercase(), |host| host.to_string())
}

/// The URLs in a text.
pub fn urls(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"'<>()".contains(c))
        .filter(|word| word.contains("://"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::effects::Tag;

    #[test]
    fn the_table_is_valid() {
        table::assert_valid::<Scope>(TABLE);
    }

    #[test]
    fn a_host_cannot_borrow_a_known_name() {
        let known = |address| effect(Capability::Fetch, address).has(Tag::KnownHost);
        assert!(known("https://API.github.com./x"));
        assert!(!known("https://github.com@example.com/"));
        assert!(!known("https://github.com.example.com/"));
        assert!(!known("https://example.com/?https://github.com"));
        assert!(!known("https://example.com\\@github.com/"));
        assert!(effect(Capability::Fetch, "http://2852039166/").has(Tag::Metadata));
    }
}
