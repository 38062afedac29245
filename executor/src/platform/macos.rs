//! What macOS tells through `sysctl`.

#![expect(unsafe_code, reason = "the standard library has no `sysctl`")]

use std::{ffi::CStr, ptr::null_mut};

use super::Facts;

/// Differs after every restart of the machine. The time of the boot would move with the clock.
pub fn boot_id() -> Option<String> {
    text(c"kern.bootsessionuuid")
}

pub fn facts() -> Facts {
    let (hostname, kernel) = super::unix::hostname_and_kernel();
    let mut load = [0.0; 3];
    // SAFETY: there is room for three numbers.
    let known = unsafe { libc::getloadavg(load.as_mut_ptr(), 3) };
    let memory_total = number(c"hw.memsize");
    let now = jiff::Timestamp::now().as_second().unsigned_abs();
    Facts {
        hostname,
        kernel,
        distribution: text(c"kern.osproductversion").map(|version| format!("macOS {version}")),
        load: load.iter().take(known.max(0) as usize).map(|load| (load * 100.0).round() / 100.0).collect(),
        // It starts with the seconds.
        uptime_seconds: number(c"kern.boottime").and_then(|boot| now.checked_sub(boot)),
        memory_total,
        memory_available: (memory_total.zip(number(c"kern.memorystatus_level")))
            .map(|(total, percent)| total / 100 * percent),
    }
}

fn text(name: &CStr) -> Option<String> {
    Some(CStr::from_bytes_until_nul(&value(name)?).ok()?.to_str().ok()?.to_owned())
}

/// Of 32 or 64 bits. Both of Apple's processors put the low bytes first.
fn number(name: &CStr) -> Option<u64> {
    Some(u64::from_le_bytes(*value(name)?.first_chunk()?))
}

/// Padded with zeros.
fn value(name: &CStr) -> Option<[u8; 128]> {
    let mut value = [0; 128];
    let mut size = value.len();
    // SAFETY: the name ends in NUL, and `size` is the buffer's.
    let failed =
        unsafe { libc::sysctlbyname(name.as_ptr(), value.as_mut_ptr().cast(), &raw mut size, null_mut(), 0) };
    (failed == 0).then_some(value)
}
