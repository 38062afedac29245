//! gRPC over mutual TLS over any byte stream.
