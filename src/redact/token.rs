//! Secrets that are known by their own format.

use super::{Kind, Scan, Secret, is_placeholder};

/// A prefix, then at least `shortest` letters, digits and `extra` characters.
pub struct Format {
    pub prefix: &'static str,
    shortest: usize,
    extra: &'static str,
}

const fn format(prefix: &'static str, shortest: usize, extra: &'static str) -> Format {
    Format { prefix, shortest, extra }
}

pub static FORMATS: &[Format] = &[
    // AWS
    format("AKIA", 16, ""),
    format("ASIA", 16, ""),
    // GitHub and GitLab
    format("ghp_", 20, ""),
    format("gho_", 20, ""),
    format("ghu_", 20, ""),
    format("ghs_", 20, ""),
    format("ghr_", 20, ""),
    format("github_pat_", 30, "_"),
    format("glpat-", 20, "_-."),
    format("glrt-", 20, "_-."),
    // Model providers
    format("sk-", 20, "_-"),
    format("hf_", 30, ""),
    format("gsk_", 40, ""),
    format("xai-", 40, ""),
    format("r8_", 35, ""),
    format("pplx-", 40, ""),
    // Google
    format("AIza", 30, "_-"),
    format("ya29.", 30, "_-."),
    format("GOCSPX-", 20, "_-"),
    // Stripe, Square and Shopify
    format("sk_live_", 16, ""),
    format("sk_test_", 16, ""),
    format("rk_live_", 16, ""),
    format("whsec_", 24, "+/="),
    format("sq0atp-", 22, "_-"),
    format("sq0csp-", 40, "_-"),
    format("shpat_", 32, ""),
    format("shpss_", 32, ""),
    // Chat and mail
    format("xoxb-", 20, "-"),
    format("xoxp-", 20, "-"),
    format("xoxa-", 20, "-"),
    format("xoxs-", 20, "-"),
    format("xapp-", 20, "-"),
    format("hooks.slack.com/services/", 30, "/"),
    format("discord.com/api/webhooks/", 60, "/_-"),
    format("api.telegram.org/bot", 40, ":_-"),
    format("SG.", 60, "_-."),
    // Registries
    format("npm_", 36, ""),
    format("pypi-", 50, "_-"),
    format("rubygems_", 48, ""),
    format("dckr_pat_", 24, "_-"),
    // Hosting and infrastructure
    format("dop_v1_", 64, ""),
    format("hvs.", 24, "_-"),
    format("dp.pt.", 40, ""),
    format("glsa_", 32, "_"),
    format("sbp_", 40, ""),
    format("tskey-", 20, "-"),
    format("lin_api_", 40, ""),
    format("sntrys_", 40, "+/=_"),
    format("ATATT", 100, "_-="),
    format("AGE-SECRET-KEY-1", 50, ""),
    format(JWT, 30, "_-."),
];

/// `{"` in base64.
const JWT: &str = "eyJ";

impl Format {
    pub(super) fn read(&self, scan: &mut Scan, start: usize) -> Option<Secret> {
        if &scan.text[start..scan.at] != self.prefix || !starts_word(&scan.text.as_bytes()[..start])
        {
            return None;
        }
        let run = scan.take_while(|c| c.is_ascii_alphanumeric() || self.extra.contains(c));
        let body = run.trim_end_matches('.');
        let end = scan.at - (run.len() - body.len());
        // Unlike `sk-learn-compatible-estimator`, a token has a long part or a mixed one.
        let is_opaque = |part: &str| {
            part.len() >= 16 || part.len() >= 8 && part.contains(|c: char| c.is_ascii_digit())
        };
        let fits = body.len() >= self.shortest
            && body.split(['-', '_', '.']).any(is_opaque)
            && (self.prefix != JWT || body.split('.').count() >= 3);
        let kind = if looks_made_up(body) { Kind::Sample } else { Kind::Token };
        // A long random token can hold `xxxx` or `-here` by chance.
        let is_blank = is_placeholder(body) && variety(body) < 24;
        (fits && !is_blank).then_some(Secret { span: start..end, kind })
    }
}

/// Whether a word may begin after `before`, which may end in an escape such as `\n` or `%20`.
fn starts_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', _] | [.., b'%', _, _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

fn looks_made_up(body: &str) -> bool {
    variety(body) < 6 || body.to_ascii_lowercase().contains("example")
}

/// How many different characters the ASCII `body` has.
fn variety(body: &str) -> u32 {
    body.bytes().fold(0_u128, |seen, byte| seen | 1 << (byte & 127)).count_ones()
}

/// A PEM block, whose lines may be numbered, quoted or escaped, and whose end may be cut off.
pub(super) fn private_key(scan: &mut Scan, start: usize) -> Option<Secret> {
    /// The most text between two lines of key material: room for an encrypted key's headers.
    const LONGEST_GAP: usize = 160;
    let is_label = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == ' ';
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    if !scan.take_while(is_label).contains("PRIVATE KEY") || !scan.eat("-----") {
        return None;
    }
    let header_end = scan.at;
    let mut end = header_end;
    while scan.at - end < LONGEST_GAP && !scan.rest().starts_with("-----") {
        let line = scan.take_while(is_base64);
        if line.len() >= 20 && !line.chars().all(|c| c.eq_ignore_ascii_case(&'x')) {
            end = scan.at;
        } else if line.is_empty() {
            // A command must not be able to hide between two lines.
            let next = scan.rest().chars().next().filter(|&c| !";&$`~".contains(c));
            let Some(other) = next else { break };
            scan.at += other.len_utf8();
        }
    }
    if end > header_end && scan.eat("-----END ") {
        scan.take_while(is_label);
        scan.eat("-----");
        end = scan.at;
    }
    (end > header_end).then_some(Secret { span: start..end, kind: Kind::PrivateKey })
}
