//! Payloads in and replies out, for each harness.
