//! What every route is given, and how its result becomes a response.

use std::convert::Infallible;
use std::path::PathBuf;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::{StatusCode, request::Parts};
use axum::response::{IntoResponse, Response};

use crate::kanban::Board;
use crate::{Error, Result};

#[derive(Clone)]
pub struct App {
    pub board: Board,
    /// Where runs are resumed.
    pub folder: PathBuf,
}

pub type JsonResult<T> = Result<Json<T>>;

impl App {
    /// Does `work` on a blocking thread, since the database may have to wait for a writer.
    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Board) -> Result<T> + Send + 'static,
    ) -> JsonResult<T> {
        let board = self.board.clone();
        tokio::task::spawn_blocking(move || work(&board)).await?.map(Json)
    }
}

impl FromRequestParts<Self> for App {
    type Rejection = Infallible;

    async fn from_request_parts(_: &mut Parts, app: &Self) -> Result<Self, Infallible> {
        Ok(app.clone())
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match self {
            Self::Denied(_) => StatusCode::FORBIDDEN,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Conflict(_) | Self::Stopped(_) => StatusCode::CONFLICT,
            Self::Invalid(_) => StatusCode::BAD_REQUEST,
            Self::Limit(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Other(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, self.to_string()).into_response()
    }
}
