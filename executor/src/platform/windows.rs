//! What the executor asks of Windows. All but the signals block.

#![expect(unsafe_code, reason = "the standard library lacks these calls")]

use std::{
    ffi::OsStr,
    fs::File,
    io,
    os::windows::{ffi::OsStrExt, process::CommandExt},
    path::{Component, Path, PathBuf, Prefix},
    process::Command,
    ptr::{null, null_mut},
};

use windows_sys::{
    Wdk::System::SystemServices::RtlGetVersion,
    Win32::{
        Foundation::ERROR_SUCCESS,
        Storage::FileSystem::GetDiskFreeSpaceExW,
        System::{
            Registry::{
                HKEY_CURRENT_USER, KEY_QUERY_VALUE, KEY_SET_VALUE, REG_BINARY, REG_OPTION_VOLATILE,
                RegCloseKey, RegCreateKeyExW, RegQueryValueExW, RegSetValueExW,
            },
            SystemInformation::{GetTickCount64, GlobalMemoryStatusEx, MEMORYSTATUSEX, OSVERSIONINFOW},
            Threading::CREATE_NEW_PROCESS_GROUP,
        },
    },
    core::w,
};

use super::{DiskSpace, Facts};

/// The ways in which the executor is asked to stop or to reload.
pub mod signals {
    use std::io;

    use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, CtrlShutdown};
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};

    pub enum Signal {
        Terminate(CtrlBreak, CtrlClose, CtrlShutdown),
        Interrupt(CtrlC),
    }

    /// Ctrl-Break, a console that closes, or a machine that shuts down.
    pub fn terminate() -> io::Result<Signal> {
        Ok(Signal::Terminate(ctrl_break()?, ctrl_close()?, ctrl_shutdown()?))
    }

    pub fn interrupt() -> io::Result<Signal> {
        Ok(Signal::Interrupt(ctrl_c()?))
    }

    impl Signal {
        pub async fn recv(&mut self) -> Option<()> {
            match self {
                Self::Terminate(broken, closed, shut_down) => tokio::select! {
                    came = broken.recv() => came,
                    came = closed.recv() => came,
                    came = shut_down.recv() => came,
                },
                Self::Interrupt(interrupted) => interrupted.recv().await,
            }
        }
    }
}

/// Keeps Ctrl-C in this process's console from reaching a child.
pub fn spare_from_interrupts(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// An absolute path that is free of links. It does not start with `\\?\`, which many programs refuse as
/// their folder, and which nobody would write.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    let mut parts = real.components();
    let Some(Component::Prefix(prefix)) = parts.next() else { return Ok(real) };
    let start = match prefix.kind() {
        Prefix::VerbatimDisk(letter) => format!(r"{}:\", char::from(letter)),
        Prefix::VerbatimUNC(server, share) => format!(r"\\{}\{}\", server.display(), share.display()),
        _ => return Ok(real),
    };
    let mut plain = PathBuf::from(start);
    plain.extend(parts.filter(|part| *part != Component::RootDir));
    Ok(plain)
}

/// The Store's programs are links that cannot be followed, so this looks only at the name's own entry.
pub fn is_program(file: &Path) -> bool {
    let runs = |ending: &OsStr| ["exe", "com", "cmd", "bat"].iter().any(|it| ending.eq_ignore_ascii_case(it));
    file.extension().is_some_and(runs) && file.symlink_metadata().is_ok_and(|file| !file.is_dir())
}

/// A file runs by its name here, and takes its access list from its folder.
pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

/// Gives a file this length. NTFS sets blocks aside for all of it.
pub fn allocate(file: &File, bytes: u64) -> io::Result<()> {
    file.set_len(bytes)
}

pub fn disk_space(folder: &Path) -> Option<DiskSpace> {
    // A share's name must end in a backslash.
    let folder: Vec<u16> = folder.join("").as_os_str().encode_wide().chain([0]).collect();
    let (mut available, mut total) = (0, 0);
    // SAFETY: the name ends in NUL, and the last result may be left out.
    let known =
        unsafe { GetDiskFreeSpaceExW(folder.as_ptr(), &raw mut available, &raw mut total, null_mut()) };
    (known != 0).then_some(DiskSpace { total, available })
}

/// Differs after every restart of the machine: it is a random number in a registry key that Windows keeps
/// only in memory. Signing out drops it too, and also ends the commands.
pub fn boot_id() -> Option<String> {
    let (mut key, mut id) = (null_mut(), *uuid::Uuid::now_v7().as_bytes());
    let (name, access, mut size) = (w!("id"), KEY_QUERY_VALUE | KEY_SET_VALUE, id.len() as u32);
    let (parent, path) = (HKEY_CURRENT_USER, w!(r"Software\longarm-boot"));
    // SAFETY: the names end in NUL, `size` is the buffer's, and the key is used only while it is open.
    unsafe {
        let opened = RegCreateKeyExW(
            parent,
            path,
            0,
            null(),
            REG_OPTION_VOLATILE,
            access,
            null(),
            &raw mut key,
            null_mut(),
        );
        if opened != ERROR_SUCCESS {
            return None;
        }
        let is_kept = RegQueryValueExW(key, name, null(), null_mut(), id.as_mut_ptr(), &raw mut size)
            == ERROR_SUCCESS
            || RegSetValueExW(key, name, 0, REG_BINARY, id.as_ptr(), id.len() as u32) == ERROR_SUCCESS;
        RegCloseKey(key);
        is_kept.then(|| hex::encode(id))
    }
}

pub fn facts() -> Facts {
    let mut version =
        OSVERSIONINFOW { dwOSVersionInfoSize: size_of::<OSVERSIONINFOW>() as u32, ..Default::default() };
    let mut memory = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: each structure states its own size.
    let (knows_memory, uptime_ms) = unsafe {
        RtlGetVersion(&raw mut version);
        (GlobalMemoryStatusEx(&raw mut memory) != 0, GetTickCount64())
    };
    Facts {
        hostname: std::env::var("COMPUTERNAME").unwrap_or_default(),
        kernel: format!("{}.{}.{}", version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber),
        distribution: Some("Windows, where commands are PowerShell".into()),
        load: Vec::new(),
        uptime_seconds: Some(uptime_ms / 1000),
        memory_total: knows_memory.then_some(memory.ullTotalPhys),
        memory_available: knows_memory.then_some(memory.ullAvailPhys),
    }
}
