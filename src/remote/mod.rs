//! The client for remote model APIs.
