//! What mode 0600 means on Windows: an access list that names only this user and the system.

#![expect(unsafe_code, reason = "the standard library has no access lists")]

use std::{
    ffi::OsStr,
    io,
    os::windows::{
        ffi::OsStrExt,
        io::{AsRawHandle, FromRawHandle, OwnedHandle},
    },
    path::Path,
    ptr::null_mut,
};

use windows_sys::Win32::{
    Foundation::LocalFree,
    Security::{
        Authorization::{
            ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
        },
        DACL_SECURITY_INFORMATION, GetTokenInformation, PROTECTED_DACL_SECURITY_INFORMATION,
        SetFileSecurityW, TOKEN_QUERY, TOKEN_USER, TokenUser,
    },
    System::Threading::{GetCurrentProcess, OpenProcessToken},
};

/// Replaces what a file or folder inherited. What is later made in the folder inherits the new list.
pub fn restrict(path: &Path) -> io::Result<()> {
    let rules = wide(format!("D:P(A;OICI;FA;;;{})(A;OICI;FA;;;SY)", this_user()?).as_ref());
    let (path, mut descriptor) = (wide(path.canonicalize()?.as_os_str()), null_mut());
    let parts = DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION;
    // SAFETY: both texts end in NUL, and the descriptor is freed once, after its last use.
    unsafe {
        checked(ConvertStringSecurityDescriptorToSecurityDescriptorW(
            rules.as_ptr(),
            SDDL_REVISION_1,
            &raw mut descriptor,
            null_mut(),
        ))?;
        let set = checked(SetFileSecurityW(path.as_ptr(), parts, descriptor));
        LocalFree(descriptor);
        set
    }
}

/// Such as `S-1-5-21-...`. A file's owner would not do: under elevation that is every administrator.
fn this_user() -> io::Result<String> {
    // Aligned for the structure, with room for the longest identifier behind it.
    let mut user = [0_usize; 32];
    let (mut token, mut length, mut text) = (null_mut(), 0, null_mut());
    // SAFETY: each call gets a buffer of the size that it is told, and its results are read only after it
    // has succeeded. The text ends in NUL, and is copied before it is freed.
    unsafe {
        checked(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &raw mut token))?;
        let token = OwnedHandle::from_raw_handle(token);
        let (buffer, size) = (user.as_mut_ptr(), size_of_val(&user) as u32);
        checked(GetTokenInformation(token.as_raw_handle(), TokenUser, buffer.cast(), size, &raw mut length))?;
        checked(ConvertSidToStringSidW((*buffer.cast::<TOKEN_USER>()).User.Sid, &raw mut text))?;
        let units: Vec<u16> = (0..).map(|at| *text.add(at)).take_while(|unit| *unit != 0).collect();
        LocalFree(text.cast());
        Ok(String::from_utf16_lossy(&units))
    }
}

fn wide(text: &OsStr) -> Vec<u16> {
    text.encode_wide().chain([0]).collect()
}

fn checked(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
