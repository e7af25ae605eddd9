//! Turns findings and scores into an outcome. Pure: no I/O.
