//! What both ends of a file transfer do with its bytes: sum them up, and send them to the disk.

mod checksum;
mod write_behind;

pub use checksum::{Algorithm, Hasher};
pub use write_behind::WriteBehind;
