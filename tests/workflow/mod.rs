//! A run beyond its main path.

mod asking;
mod baseline;
mod branch;
mod calls;
mod landing;
mod merging;
mod plain;
mod prompts;
mod quick;
mod rounds;
