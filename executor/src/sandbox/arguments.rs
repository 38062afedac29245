//! Takes a secret out of this process's command line, which every command can read in `/proc`.

use std::fs::{self, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};

/// The place of `arg_start` in `/proc/self/stat`, counting from the field after the program's name.
const ARGUMENTS_START: usize = 45;

/// Overwrites `secret` there, once the arguments have been parsed. Does nothing without Linux's `/proc`.
pub fn conceal_argument(secret: &str) {
    if let Err(error) = overwrite(secret.as_bytes())
        && error.kind() != io::ErrorKind::NotFound
    {
        eprintln!("warning: commands can read the invite in this process's command line ({error})");
    }
}

fn overwrite(secret: &[u8]) -> io::Result<()> {
    let Some(offset) = memchr::memmem::find(&fs::read("/proc/self/cmdline")?, secret) else { return Ok(()) };
    let stat = fs::read_to_string("/proc/self/stat")?;
    let start =
        stat.rsplit_once(") ").and_then(|(_, fields)| fields.split(' ').nth(ARGUMENTS_START)?.parse().ok());
    let start: u64 = start.ok_or(io::ErrorKind::InvalidData)?;
    let mut memory = OpenOptions::new().write(true).open("/proc/self/mem")?;
    memory.seek(SeekFrom::Start(start + offset as u64))?;
    memory.write_all(&vec![b'*'; secret.len()])
}
