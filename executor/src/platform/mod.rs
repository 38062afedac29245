//! What the executor asks of its operating system. Each system answers in a file of its own.
//!
//! Larger differences lie with their subjects: `runner`, `sandbox` and `files::native`.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// The browser and desktop tools are built on Xvfb, POSIX descriptors and Linux's sandbox.
pub const HAS_SCREENS: bool = cfg!(target_os = "linux");

/// In bytes.
#[derive(Clone, Copy)]
pub struct DiskSpace {
    pub total: u64,
    pub available: u64,
}

/// What `get_system_info` tells of the machine.
pub struct Facts {
    pub hostname: String,
    pub kernel: String,
    pub distribution: Option<String>,
    pub load: Vec<f64>,
    pub uptime_seconds: Option<u64>,
    pub memory_total: Option<u64>,
    pub memory_available: Option<u64>,
}
