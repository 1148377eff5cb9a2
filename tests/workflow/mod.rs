//! A run beyond its main path.

mod asking;
mod plain;
mod rounds;
