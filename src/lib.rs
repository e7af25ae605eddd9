//! Sluice audits the tool calls and results of coding agents, and answers allow, block or rewrite.

pub mod action;
pub mod arbiter;
pub mod auditor;
pub mod budget;
pub mod cli;
pub mod config;
pub mod effects;
pub mod engine;
pub mod eval;
pub mod flow;
pub mod harness;
pub mod pipeline;
pub mod policy;
pub mod precheck;
pub mod redact;
pub mod remote;
pub mod screen;
pub mod server;
pub mod session;
pub mod skills;
pub mod trail;
pub mod verdict;
