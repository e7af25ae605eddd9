//! The arbiter and the shared model, against a scripted service on loopback.

mod evidence;
mod faults;
mod reviews;
mod rig;
mod service;
