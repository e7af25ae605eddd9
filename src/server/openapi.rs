//! The OpenAPI document, made from the handlers' own types.

use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};

use super::{api, owner, skills, team};

#[derive(OpenApi)]
#[openapi(
    info(title = "Sluice"),
    security(("token" = [])),
    paths(
        api::audit, api::hook, api::ahp, api::health, api::status, api::stop, api::scrape,
        skills::review, team::assess,
        owner::approve, owner::deny, owner::correct, owner::trail, owner::issue_ticket, owner::login,
    ),
)]
struct Routes;

/// What any route may answer.
const REFUSALS: [(&str, &str); 5] = [
    ("400", "The request is malformed"),
    ("401", "The token is missing or wrong"),
    ("403", "The Host or Origin is foreign"),
    ("412", "The client is another version of Sluice"),
    ("413", "The body is over 16 MiB"),
];

pub fn document() -> utoipa::openapi::OpenApi {
    let mut document = Routes::openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    let paths = document.paths.paths.values_mut();
    for operation in paths.flat_map(|path| path.get.iter_mut().chain(&mut path.post)) {
        for (status, description) in REFUSALS {
            let body = Content::new(Some(Ref::from_schema_name("ApiError")));
            let refusal = ResponseBuilder::new().description(description);
            let refusal = refusal.content("application/json", body).build();
            operation.responses.responses.insert(status.into(), refusal.into());
        }
    }
    document
}
