//! The HTTP and Unix socket server.

pub mod client;
mod request;

pub use request::AuditRequest;
