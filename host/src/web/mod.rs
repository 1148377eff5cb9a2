//! The board as a live page. Its source is in `web/`, and its build in `host/assets/`.
//!
//! This file binds the port and lists the routes. A request passes `guard`, and is then answered
//! from the `state` by `runs`, `tickets` or `history`. `changes` tells the page when to ask again.
//! `web/src/model.ts` is generated from the types that the routes send.

mod changes;
mod guard;
mod history;
mod runs;
mod state;
mod tickets;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::header;
use axum::middleware::from_fn_with_state;
use axum::response::Html;
use axum::routing::{MethodRouter, get, post};
use tokio::net::TcpListener;

use crate::kanban::{Board, TEXT_LIMIT};
use crate::{Error, Result};
use state::App;

/// The largest card, with room for JSON's escapes.
const BODY_LIMIT: usize = 2 * TEXT_LIMIT;

/// A server that holds its port and has not begun to answer.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    token: String,
}

impl Server {
    /// Takes `address`, or any free port there if its port is 0.
    pub async fn bind(address: SocketAddr) -> Result<Self> {
        let listener = TcpListener::bind(address).await.map_err(|error| {
            Error::Unavailable(format!(
                "cannot listen on {address}: {error}; choose another --port, or 0 for a free one"
            ))
        })?;
        let mut token = [0; 16];
        getrandom::fill(&mut token).map_err(anyhow::Error::new)?;
        Ok(Self { address: listener.local_addr()?, listener, token: hex::encode(token) })
    }

    /// The page's address. Whoever has it can do all that the user can do to the board.
    pub fn url(&self) -> String {
        let mut address = self.address;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        format!("http://{address}/?token={}", self.token)
    }

    /// Serves `board` until the future is dropped. Runs are resumed in `folder`.
    pub async fn serve(self, board: Board, folder: PathBuf) -> Result<()> {
        let routes = Router::new()
            .route("/", get(Html(include_str!("../../assets/index.html"))))
            .nest("/api", api().with_state(App { board, folder }))
            .layer(from_fn_with_state(self.token, guard::with_token))
            .nest("/assets", assets())
            .layer(DefaultBodyLimit::max(BODY_LIMIT))
            .layer(from_fn_with_state(self.address.ip(), guard::same_site));
        Ok(axum::serve(self.listener, routes).await?)
    }
}

fn api() -> Router<App> {
    Router::new()
        .route("/changes", get(changes::stream))
        .route("/overview", get(runs::overview))
        .route("/board", get(tickets::columns))
        .route("/tickets", post(tickets::add))
        .route("/tickets/{key}", get(tickets::show).patch(tickets::edit))
        .route("/tickets/{key}/comments", post(tickets::comment))
        .route("/tickets/{key}/diff", get(history::diff))
        .route("/tickets/{key}/transcripts/{phase}", get(history::transcript))
        .route("/runs/{key}", get(runs::show))
        .route("/runs/{key}/answer", post(runs::answer))
        .route("/runs/{key}/replan", post(runs::replan))
        .route("/runs/{key}/stop", post(runs::stop))
        .route("/runs/{key}/resume", post(runs::resume))
        .route("/runs/{key}/finish", post(runs::finish))
}

/// The same for every board, so they need no token.
fn assets() -> Router {
    fn file(kind: &'static str, text: &'static str) -> MethodRouter {
        get(([(header::CONTENT_TYPE, kind)], text))
    }
    Router::new()
        .route("/app.js", file("text/javascript", include_str!("../../assets/app.js")))
        .route("/app.css", file("text/css", include_str!("../../assets/app.css")))
        .route("/icon.svg", file("image/svg+xml", include_str!("../../assets/icon.svg")))
        .route("/licenses.txt", file("text/plain", include_str!("../../assets/licenses.txt")))
}

#[cfg(test)]
#[path = "../../../tests/schemas/web_model.rs"]
mod tests;
