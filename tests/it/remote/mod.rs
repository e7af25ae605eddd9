//! The arbiter and the shared model, against a scripted service on loopback.

mod evidence;
mod faults;
mod llama;
mod reviews;
mod rig;
mod service;
mod shared;
mod skills;
