//! Models from Hugging Face, in its standard cache.

use std::env;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use hf_hub::api::tokio::{ApiBuilder, ApiRepo};
use hf_hub::{Cache, Repo, RepoType};

const SETTINGS_FILES: [&str; 3] = ["config.json", "tokenizer.json", "tokenizer_config.json"];
const WEIGHTS: &str = "model.safetensors";
const SHARD_INDEX: &str = "model.safetensors.index.json";

/// Whether a model that is not on this machine may be fetched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Download {
    Allowed,
    Never,
}

/// A model on the hub.
#[derive(Clone, Debug, serde::Deserialize)]
pub struct Source {
    pub repo: String,
    /// A commit. Without one, the main branch.
    pub revision: Option<String>,
    /// A GGUF file. Without one, the repository's safetensors or else its Q4_K_M file.
    pub file: Option<String>,
}

/// Where files that are derived from models are kept: the place that Hugging Face sets aside for libraries.
pub fn assets() -> PathBuf {
    variable("HF_ASSETS_CACHE").map_or_else(|| home().join("assets"), PathBuf::from).join("sluice")
}

impl Source {
    /// The GGUF file or the safetensors folder, fetched if it is not in the cache.
    pub fn fetch(&self, download: Download) -> anyhow::Result<PathBuf> {
        let cache = variable("HF_HUB_CACHE").map_or_else(|| home().join("hub"), PathBuf::from);
        let revision = self.revision.clone().unwrap_or("main".into());
        let repo = Repo::with_revision(self.repo.clone(), RepoType::Model, revision.clone());
        let folder = cache.join(repo.folder_name());
        // A pinned commit is its own snapshot's name, whichever client fetched it.
        let snapshot = || {
            let commit = std::fs::read_to_string(folder.join("refs").join(&revision))
                .unwrap_or(revision.clone());
            folder.join("snapshots").join(commit.trim())
        };
        if let Some(found) = self.complete(&snapshot()) {
            return Ok(found);
        }
        if download == Download::Never {
            bail!(
                "{} is not on this machine yet; `sluice install` or `sluice serve` fetches it",
                self.repo
            );
        }
        if variable("HF_HUB_OFFLINE").is_some_and(|value| {
            ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str())
        }) {
            bail!(
                "{} is not in {} and HF_HUB_OFFLINE is set; unset it, or name a local model with --model",
                self.repo,
                cache.display()
            );
        }
        let token = variable("HF_TOKEN").or_else(|| Cache::new(home().join("hub")).token());
        let mut api = ApiBuilder::from_cache(Cache::new(cache.clone())).with_token(token);
        if let Some(endpoint) = variable("HF_ENDPOINT") {
            api = api.with_endpoint(endpoint.trim_end_matches('/').into());
        }
        let bar =
            std::io::stderr().is_terminal() && variable("HF_HUB_DISABLE_PROGRESS_BARS").is_none();
        let remote = api.with_progress(bar).with_max_files(4).build()?.repo(repo);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(self.download(&remote)).with_context(|| {
            format!("cannot download {}; check the name, the network and HF_TOKEN, or name a local model with --model", self.repo)
        })?;
        self.complete(&snapshot()).with_context(|| {
            format!("{} has neither safetensors nor a Q4_K_M GGUF file", self.repo)
        })
    }

    async fn download(&self, remote: &ApiRepo) -> anyhow::Result<()> {
        let files = match (&self.file, &self.revision) {
            (Some(file), _) => vec![file.clone()],
            (None, Some(_)) => {
                SETTINGS_FILES.iter().chain([&WEIGHTS]).map(|&file| file.into()).collect()
            }
            (None, None) => {
                let all =
                    remote.info().await?.siblings.into_iter().map(|sibling| sibling.rfilename);
                let (weights, rest): (Vec<_>, Vec<_>) = all
                    .partition(|file| file.starts_with("model") && file.contains(".safetensors"));
                let wanted = |file: &String| match weights.is_empty() {
                    true => is_usual_gguf(file),
                    false => {
                        SETTINGS_FILES.contains(&file.as_str()) || file == "chat_template.jinja"
                    }
                };
                rest.into_iter().filter(wanted).chain(weights.clone()).collect()
            }
        };
        for file in files {
            remote.get(&file).await.with_context(|| file.clone())?;
        }
        Ok(())
    }

    /// The model in a snapshot, if all of it is there.
    fn complete(&self, snapshot: &Path) -> Option<PathBuf> {
        if let Some(file) = &self.file {
            return Some(snapshot.join(file)).filter(|path| path.exists());
        }
        let has = |file: &str| snapshot.join(file).exists();
        let has_shards = || {
            let index: serde_json::Value =
                serde_json::from_slice(&std::fs::read(snapshot.join(SHARD_INDEX)).ok()?).ok()?;
            Some(
                index["weight_map"]
                    .as_object()?
                    .values()
                    .all(|shard| shard.as_str().is_some_and(has)),
            )
        };
        if SETTINGS_FILES.into_iter().all(has) && (has(WEIGHTS) || has_shards() == Some(true)) {
            return Some(snapshot.into());
        }
        let mut files = std::fs::read_dir(snapshot).ok()?.flatten().map(|entry| entry.path());
        files.find(|path| is_usual_gguf(&path.to_string_lossy()))
    }
}

fn is_usual_gguf(name: &str) -> bool {
    name.to_lowercase().ends_with("q4_k_m.gguf")
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn home() -> PathBuf {
    let cache = || {
        variable("XDG_CACHE_HOME")
            .map_or_else(|| dirs::home_dir().unwrap_or_default().join(".cache"), PathBuf::from)
    };
    variable("HF_HOME").map_or_else(|| cache().join("huggingface"), PathBuf::from)
}
