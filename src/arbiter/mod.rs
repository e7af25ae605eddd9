//! L3: a remote model that seeks evidence on the flows that L2 leaves open.
