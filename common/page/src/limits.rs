//! What a reader's process may use.

const MAX_MEMORY_BYTES: u64 = 1 << 30;

/// Lowering a limit only fails where it is lower already.
#[cfg(unix)]
pub fn confine(seconds: u64) {
    use rustix::process::{Resource, Rlimit, setrlimit};

    let limits = [
        (Resource::Data, MAX_MEMORY_BYTES),
        (Resource::Cpu, seconds.saturating_add(2)),
        (Resource::Core, 0),
        (Resource::Nofile, 0),
    ];
    for (resource, limit) in limits {
        setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) }).ok();
    }
}

/// Joins a job object of its own, which lasts as long as the process.
#[cfg(windows)]
#[expect(unsafe_code, reason = "the standard library has no job objects")]
pub fn confine(seconds: u64) {
    use windows_sys::Win32::System::{JobObjects::*, Threading::GetCurrentProcess};

    const TICKS_PER_SECOND: i64 = 10_000_000;
    let limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION {
        BasicLimitInformation: JOBOBJECT_BASIC_LIMIT_INFORMATION {
            LimitFlags: JOB_OBJECT_LIMIT_PROCESS_MEMORY
                | JOB_OBJECT_LIMIT_PROCESS_TIME
                | JOB_OBJECT_LIMIT_ACTIVE_PROCESS,
            PerProcessUserTimeLimit: (seconds.min(u32::MAX.into()) as i64 + 2) * TICKS_PER_SECOND,
            ActiveProcessLimit: 1,
            ..Default::default()
        },
        ProcessMemoryLimit: MAX_MEMORY_BYTES as usize,
        ..Default::default()
    };
    // SAFETY: the structure is the one that its class names, and a call that is given no job only fails.
    unsafe {
        let job = CreateJobObjectW(std::ptr::null(), std::ptr::null());
        let size = size_of_val(&limits) as u32;
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size);
        AssignProcessToJobObject(job, GetCurrentProcess());
    }
}
