//! The forward pass, its kernels and its checkpoints. Knows nothing of security.
