//! The HTTP and Unix socket server.
