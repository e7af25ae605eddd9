//! Models from Hugging Face, in its standard cache.

use std::env;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use hf_hub::api::tokio::{Api, ApiBuilder};
use hf_hub::{Cache, Repo, RepoType};
use indicatif::{ProgressBar, ProgressStyle};
use tokio::time::timeout;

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
        let api = api.build()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(self.download(&api, repo, &folder)).with_context(|| {
            format!("cannot download {}; check the name, the network and HF_TOKEN, or name a local model with --model", self.repo)
        })?;
        self.complete(&snapshot()).with_context(|| {
            format!("{} has neither safetensors nor a Q4_K_M GGUF file", self.repo)
        })
    }

    async fn download(&self, api: &Api, repo: Repo, folder: &Path) -> anyhow::Result<()> {
        let (commit, listed) = match &self.revision {
            Some(commit) => (
                commit.clone(),
                SETTINGS_FILES.iter().chain([&WEIGHTS]).map(|&file| file.into()).collect(),
            ),
            None => {
                let info = api.repo(repo).info().await?;
                (info.sha, info.siblings.into_iter().map(|sibling| sibling.rfilename).collect())
            }
        };
        ensure!(commit.chars().all(|digit| digit.is_ascii_hexdigit()), "the hub names no commit");
        let remote =
            api.repo(Repo::with_revision(self.repo.clone(), RepoType::Model, commit.clone()));
        let snapshot = folder.join("snapshots").join(&commit);
        std::fs::create_dir_all(&snapshot)?;
        for file in self.file.clone().map_or_else(|| wanted(listed), |file| vec![file]) {
            transfer(api, &remote.url(&file), &snapshot.join(&file)).await.context(file)?;
        }
        if self.revision.is_none() {
            std::fs::create_dir_all(folder.join("refs"))?;
            std::fs::write(folder.join("refs/main"), commit)?;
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

/// Of a repository's files, its safetensors with their settings, or else its Q4_K_M file.
fn wanted(mut files: Vec<String>) -> Vec<String> {
    let is_weights = |file: &str| {
        file.starts_with("model") && (file.ends_with(".safetensors") || file == SHARD_INDEX)
    };
    files.retain(|file| !file.contains('/'));
    let has_weights = files.iter().any(|file| is_weights(file));
    files.retain(|file| match has_weights {
        true => {
            is_weights(file)
                || SETTINGS_FILES.contains(&file.as_str())
                || file == "chat_template.jinja"
        }
        false => is_usual_gguf(file),
    });
    files
}

/// Fetches one file, which appears whole or not at all. hf-hub's own transfer wants an ETag on a
/// ranged request, which mirrors leave out.
async fn transfer(api: &Api, url: &str, target: &Path) -> anyhow::Result<()> {
    const SILENCE: Duration = Duration::from_secs(300);
    let lock = File::open(target.parent().unwrap_or(target))?;
    lock.lock()?;
    if target.exists() {
        return Ok(());
    }
    let mut response = timeout(SILENCE, api.client().get(url).send()).await??.error_for_status()?;
    let progress = match variable("HF_HUB_DISABLE_PROGRESS_BARS") {
        Some(_) => ProgressBar::hidden(),
        None => ProgressBar::new(response.content_length().unwrap_or_default()),
    };
    progress.set_style(ProgressStyle::with_template(
        "Downloading {wide_bar} {bytes}/{total_bytes} ({eta})",
    )?);
    let partial = target.with_added_extension("incomplete");
    let mut file = File::create(&partial)?;
    while let Some(chunk) = timeout(SILENCE, response.chunk()).await?? {
        file.write_all(&chunk)?;
        progress.inc(chunk.len() as u64);
    }
    progress.finish_and_clear();
    file.sync_all()?;
    Ok(std::fs::rename(partial, target)?)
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
