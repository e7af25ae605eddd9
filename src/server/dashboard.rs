//! The dashboard's files. They hold no data, so they need no token; all that they fetch does.

use axum::Router;
use axum::http::header;
use axum::routing::get;

/// No inline code, nothing from another site, no framing, and no string ever parsed as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// The path, media type and content of each file.
macro_rules! files {
    ($($name:literal: $media:literal),* $(,)?) => {
        &[
            ("/", "text/html", include_str!("../../dashboard/index.html")),
            $((concat!("/", $name), $media, include_str!(concat!("../../dashboard/", $name)))),*
        ]
    };
}

const FILES: &[(&str, &str, &str)] = files! {
    "icon.svg": "image/svg+xml",
    "style.css": "text/css",
    "api.js": "text/javascript",
    "detail.js": "text/javascript",
    "dom.js": "text/javascript",
    "lists.js": "text/javascript",
    "main.js": "text/javascript",
    "overview.js": "text/javascript",
    "trail.js": "text/javascript",
};

pub fn has_file(path: &str) -> bool {
    FILES.iter().any(|&(known, ..)| known == path)
}

pub fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.iter().fold(Router::new(), |router, &(path, media, content)| {
        let headers = [
            (header::CONTENT_TYPE, format!("{media}; charset=utf-8")),
            (header::CONTENT_SECURITY_POLICY, POLICY.into()),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
            (header::REFERRER_POLICY, "no-referrer".into()),
            (header::CACHE_CONTROL, "no-store".into()),
        ];
        router.route(path, get((headers, content)))
    })
}
