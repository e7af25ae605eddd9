//! Integration tests, in one binary so that they link once.

#![allow(clippy::unwrap_used)]

mod cli;
mod model;
mod remote;
mod scan;
mod server;
mod support;
