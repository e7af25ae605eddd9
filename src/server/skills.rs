//! Reviews of skills, on request and ahead of their use.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::ToSchema;

use super::api::Shared;
use super::app::App;
use super::extract::{ApiError, Caller, Payload};
use crate::harness::owner::home_folder;
use crate::skills::{self, Installed, Package, Review};

/// Give one of the two.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ReviewRequest {
    /// The absolute path of the skill's folder.
    #[serde(alias = "dir")]
    #[schema(value_type = Option<String>)]
    path: Option<PathBuf>,
    /// Relative path to text.
    files: Option<BTreeMap<String, String>>,
}

/// Review a skill package
#[utoipa::path(post, path = "/v1/skills/review", request_body = ReviewRequest, responses(
    (status = 200, description = "The review", body = Review),
))]
pub async fn review(
    State(app): Shared,
    caller: Caller,
    body: Payload,
) -> Result<Json<Review>, ApiError> {
    let budget = caller.budget();
    let work = app.work(move |app| {
        let package = match body.json()? {
            ReviewRequest { path: Some(path), files: None } if path.is_absolute() => {
                Package::read(&path)
            }
            ReviewRequest { path: None, files: Some(files) } => Package::of_files(files),
            _ => Err(anyhow::anyhow!(
                "give either `path`, the absolute path of a folder, or `files`"
            )),
        };
        let package = package.map_err(ApiError::bad_request)?;
        Ok(Json(skills::review(&app.pipeline, &package, &budget)))
    });
    work.await
}

/// Starts to review the owner's skills, and those of the project at `cwd`, if there is a model.
pub fn review_ahead(app: Arc<App>, cwd: Option<PathBuf>) {
    if let Some(cwd) = &cwd {
        app.first_project.get_or_init(|| cwd.clone());
    }
    tokio::task::spawn_blocking(move || {
        if let (Some(_), Ok(home)) = (app.pipeline.judge(), home_folder(&app.pipeline.home)) {
            let cwd = cwd.as_deref().unwrap_or(&home);
            skills::review_ahead(&app.pipeline, Installed { cwd, home: &home });
        }
    });
}
