//! What every request must show, and what every response promises.

use std::net::IpAddr;

use axum::extract::{Query, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use sha2::{Digest, Sha256};

/// The page loads only its own files, runs no inline script, and makes no HTML out of text.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

const PROMISES: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // The token is in the page's address.
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

/// Refuses a request that another site caused, whatever else it carries.
pub async fn same_site(State(bound): State<IpAddr>, request: Request, next: Next) -> Response {
    let host = text(&request, header::HOST).unwrap_or_default();
    let origin = request.headers().get(header::ORIGIN);
    let mut response = if !is_ours(host, bound) {
        (StatusCode::FORBIDDEN, "this server answers only to its own address").into_response()
    } else if origin.is_some_and(|origin| *origin != format!("http://{host}")) {
        (StatusCode::FORBIDDEN, "this server answers only to its own page").into_response()
    } else {
        next.run(request).await
    };
    let promises = PROMISES.map(|(name, value)| (name, HeaderValue::from_static(value)));
    response.headers_mut().extend(promises);
    response
}

/// Any other name could be one that an attacker has pointed at this machine. The port is
/// free, so that a tunnel works.
fn is_ours(host: &str, bound: IpAddr) -> bool {
    let authority = host.parse::<Authority>().ok().filter(|_| !host.contains('@'));
    let Some(authority) = authority else { return false };
    match authority.host().trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.is_loopback() || address == bound || bound.is_unspecified(),
        Err(_) => authority.host().eq_ignore_ascii_case("localhost"),
    }
}

/// Other users of the machine can reach its loopback too, so the address is not enough.
pub async fn with_token(State(token): State<String>, request: Request, next: Next) -> Response {
    #[derive(Deserialize)]
    struct InAddress {
        token: String,
    }
    let in_address = Query::<InAddress>::try_from_uri(request.uri()).ok();
    let bearer =
        text(&request, header::AUTHORIZATION).and_then(|text| text.strip_prefix("Bearer "));
    let shown = bearer.or(in_address.as_ref().map(|query| query.token.as_str()));
    // How long it takes to compare digests says nothing about the token.
    if shown.map(Sha256::digest) == Some(Sha256::digest(&token)) {
        return next.run(request).await;
    }
    let refusal = "the token is missing or wrong; open the address that `deepwork serve` printed";
    (StatusCode::UNAUTHORIZED, refusal).into_response()
}

fn text(request: &Request, name: HeaderName) -> Option<&str> {
    request.headers().get(name)?.to_str().ok()
}
