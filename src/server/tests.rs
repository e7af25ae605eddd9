//! The routes in front of a scripted model.

use std::sync::mpsc;

use axum::body::Body;
use axum::http::{Request, Response, StatusCode};
use serde_json::json;
use tempfile::TempDir;
use tower::ServiceExt;

use super::*;
use crate::auditor::{Judge, JudgeError, Record};
use crate::budget::Budget;
use crate::verdict::Assessment;

struct Scripted<F>(F);

impl<F: Fn(&Budget) -> JudgeError + Send + Sync> Judge for Scripted<F> {
    fn assess(&self, _: &[Record], budget: &Budget) -> Result<Vec<Assessment>, JudgeError> {
        Err(self.0(budget))
    }

    fn fingerprint(&self) -> String {
        self.describe()
    }

    fn describe(&self) -> String {
        "scripted".into()
    }
}

fn loading_app(folder: &TempDir) -> Arc<App> {
    let pipeline = Pipeline::open(&Home { dir: folder.path().into() }, &Config::default()).unwrap();
    let address = ([127, 0, 0, 1], 0).into();
    let options = Options { address, load_model: true, background: false };
    Arc::new(App::new(pipeline, Keys::new("token".into(), "team".into()), address, options))
}

async fn send(app: Arc<App>, request: Request<Body>) -> Response<Body> {
    api::router(app).oneshot(request).await.unwrap()
}

async fn audit(app: Arc<App>, force_model: bool) -> Response<Body> {
    let body = json!({"tool": "Bash", "input": {"command": "ls"}, "force_model": force_model});
    let request = Request::post("/v1/audit").header("authorization", "Bearer token");
    send(app, request.body(body.to_string().into()).unwrap()).await
}

#[tokio::test]
async fn rules_answer_while_the_model_loads_and_a_full_queue_is_503() {
    let folder = TempDir::new().unwrap();
    let app = loading_app(&folder);
    let health = || send(app.clone(), Request::get("/healthz").body(Body::empty()).unwrap());
    assert_eq!(health().await.status(), StatusCode::SERVICE_UNAVAILABLE);
    assert_eq!(audit(app.clone(), false).await.status(), StatusCode::OK);

    app.pipeline.set_judge(Arc::new(Scripted(|_: &Budget| JudgeError::Busy)));
    assert_eq!(health().await.status(), StatusCode::OK);
    let refused = audit(app.clone(), true).await;
    assert_eq!(refused.status(), StatusCode::SERVICE_UNAVAILABLE);
    assert!(refused.headers().contains_key("retry-after"));
}

#[tokio::test]
async fn rules_overtake_a_stuck_model_and_work_ends_with_its_caller() {
    const CALLERS: usize = 40;
    let folder = TempDir::new().unwrap();
    let app = loading_app(&folder);
    let (started, mut starts) = tokio::sync::mpsc::unbounded_channel();
    let (ended, ends) = mpsc::channel();
    app.pipeline.set_judge(Arc::new(Scripted(move |budget: &Budget| {
        started.send(()).unwrap();
        while !budget.is_spent() {
            std::thread::sleep(Duration::from_millis(5));
        }
        ended.send(()).unwrap();
        JudgeError::OutOfTime
    })));
    let callers: Vec<_> = (0..CALLERS).map(|_| tokio::spawn(audit(app.clone(), true))).collect();
    for _ in 0..CALLERS {
        starts.recv().await;
    }
    let overtook = tokio::select! {
        response = audit(app.clone(), false) => response.status().is_success(),
        _ = starts.recv() => false,
    };
    for caller in callers {
        caller.abort();
        assert!(caller.await.unwrap_err().is_cancelled());
    }
    assert_eq!(ends.iter().take(CALLERS).count(), CALLERS);
    assert!(overtook);
}

#[test]
fn every_reference_in_the_openapi_document_resolves() {
    let document = serde_json::to_value(openapi::document()).unwrap();
    let text = document.to_string();
    let targets: Vec<_> = text.split(r##""$ref":"#"##).skip(1).collect();
    assert!(targets.len() > 10);
    for target in targets.into_iter().filter_map(|rest| rest.split('"').next()) {
        assert!(document.pointer(target).is_some(), "{target}");
    }
}
