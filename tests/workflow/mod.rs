//! A run beyond its main path.

mod asking;
mod baseline;
mod branch;
mod landing;
mod merging;
mod plain;
mod rounds;
