//! The settings of models on other machines.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use url::{Host, Url};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// Chat Completions, as OpenAI, vLLM and llama.cpp's server speak it.
    #[serde(alias = "OpenAI")]
    OpenAi,
    #[serde(rename = "openai-responses")]
    Responses,
    #[serde(alias = "Anthropic")]
    Anthropic,
    /// Another machine's `sluice serve`.
    #[serde(alias = "Sluice")]
    Sluice,
}

/// The table `[arbiter]` or `[shared_model]`. It says where a key is, and never holds one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Endpoint {
    pub api: Api,
    pub url: String,
    #[serde(default)]
    pub model: String,
    /// Below Sluice's home, unless it is absolute or starts with `~/`.
    pub key_file: Option<PathBuf>,
    pub key_env: Option<String>,
    /// Let text and the key cross the network unencrypted.
    #[serde(default)]
    pub allow_http: bool,
}

/// The table `[arbiter_daily]`: what all reviews of one UTC day may spend.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DailyLimits {
    pub calls: u64,
    pub tokens: u64,
    pub seconds: u64,
}

impl Default for DailyLimits {
    fn default() -> Self {
        Self { calls: 500, tokens: 2_000_000, seconds: 3600 }
    }
}

impl Endpoint {
    /// `unfit` is the API that cannot do this table's job.
    pub(super) fn check(&self, unfit: Api) -> anyhow::Result<()> {
        ensure!(
            self.api != unfit,
            "`api` must be \"openai\", \"openai-responses\" or \"{}\"",
            if unfit == Api::Sluice { "anthropic" } else { "sluice" }
        );
        ensure!(
            self.api == Api::Sluice || !self.model.trim().is_empty(),
            "`model` must name a model that the service has"
        );
        ensure!(
            self.key_file.is_none() || self.key_env.is_none(),
            "give `key_file` or `key_env`, not both"
        );
        let is_variable = |name: &String| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        ensure!(
            self.key_env.as_ref().is_none_or(is_variable),
            "`key_env` takes the name of a variable, not the key itself"
        );
        self.address().map(drop)
    }

    /// Where requests go. `url` may end at the host, at the API's version or at the route itself.
    pub fn address(&self) -> anyhow::Result<Url> {
        let url = Url::parse(&self.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.context("`url` must look like \"https://models.example.com/v1\"")?;
        ensure!(
            url.username().is_empty() && url.password().is_none() && url.query().is_none(),
            "`url` must hold no user, password or query; put a key in `key_file`"
        );
        let is_loopback = match url.host() {
            Some(Host::Ipv4(ip)) => ip.is_loopback(),
            Some(Host::Ipv6(ip)) => ip.is_loopback(),
            name => name == Some(Host::Domain("localhost")),
        };
        ensure!(
            url.scheme() == "https" || is_loopback || self.allow_http,
            "`url` is not encrypted; use https, or on a network you trust set `allow_http = true`"
        );
        let route = match self.api {
            Api::OpenAi => "/chat/completions",
            Api::Responses => "/responses",
            Api::Anthropic => "/messages",
            Api::Sluice => "/assess",
        };
        let base = url.path().trim_end_matches('/');
        // OpenAI-compatible services put their version anywhere in the path.
        let is_openai = matches!(self.api, Api::OpenAi | Api::Responses);
        let has_version = base.ends_with("/v1") || is_openai && !base.is_empty();
        let path = match (base.ends_with(route), has_version) {
            (true, _) => base.into(),
            (false, true) => format!("{base}{route}"),
            (false, false) => format!("{base}/v1{route}"),
        };
        url.set_path(&path);
        Ok(url)
    }
}

#[cfg(test)]
mod tests {
    use super::super::Config;

    #[test]
    fn a_url_may_stop_anywhere_on_the_way_to_its_route() {
        for (api, url, path) in [
            ("openai", "http://localhost:8080", "/v1/chat/completions"),
            ("openai", " http://[::1]/v1/ ", "/v1/chat/completions"),
            ("OpenAI", "https://example.com/v2/ai/chat/completions", "/v2/ai/chat/completions"),
            ("anthropic", "https://example.com/gateway", "/gateway/v1/messages"),
            ("openai", "https://example.com/chat/completions", "/chat/completions"),
            ("openai-responses", "https://example.com/v2/ai", "/v2/ai/responses"),
            ("anthropic", "https://example.com/gateway/messages/", "/gateway/messages"),
            ("anthropic", "HTTPS://example.com/v1", "/v1/messages"),
        ] {
            let text = format!("[arbiter]\napi = '{api}'\nmodel = 'm'\nurl = '{url}'");
            let endpoint = Config::parse(&text).unwrap().arbiter.unwrap();
            assert_eq!(endpoint.address().unwrap().path(), path);
        }
    }

    #[test]
    fn an_unsafe_or_unfit_endpoint_is_refused_without_quoting_a_key() {
        let openai = "[arbiter]\napi = 'openai'\nmodel = 'm'\nurl = ";
        for (text, expected) in [
            (format!("{openai}'http://example.com'"), "allow_http"),
            (format!("{openai}'localhost:8080'"), "must look like"),
            (format!("{openai}'https://me:hunter2@example.com'"), "no user"),
            (format!("{openai}'https://example.com/?key=hunter2'"), "or query"),
            (format!("{openai}'https://example.com'\nkey_env = 'sk-hunter2'"), "not the key"),
            (format!("{openai}'https://example.com'\nkey = 'hunter2'"), "key_"),
            (format!("{openai}'https://example.com'\nkey_env = 'A'\nkey_file = 'a'"), "not both"),
            ("[arbiter]\napi = 'openai'\nurl = 'https://example.com'".into(), "`model`"),
            ("[arbiter]\napi = 'sluice'\nurl = 'https://example.com'".into(), "[arbiter]: `api`"),
            ("[shared_model]\napi = 'anthropic'\nurl = ''".into(), "[shared_model]: `api`"),
            ("[arbiter_daily]\ntoken = 1".into(), "did you mean `tokens`?"),
        ] {
            let error = format!("{:#}", Config::parse(&text).unwrap_err());
            assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
        }
    }
}
