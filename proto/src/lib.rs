//! The gRPC contract between coordinators and executors. Fields are only ever added.

#![allow(clippy::large_enum_variant, reason = "the code is generated")]

mod codec;

tonic::include_proto!("longarm.v1");

/// The largest gRPC message that either side sends or accepts.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;
