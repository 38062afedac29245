//! Gives memory back when the process falls quiet: what the allocator has kept, and the mapping of code that
//! ran at the start or in the last burst. That code stays in the page cache, and is mapped again when it runs.

/// Never returns. It does nothing on other systems than Linux.
pub async fn shrink_at_rest() {
    #[cfg(target_os = "linux")]
    linux::watch().await;
    std::future::pending().await
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{fs, ops::Range, time::Duration};

    use rustix::time::{ClockId, clock_gettime};

    const LOOK_EVERY: Duration = Duration::from_secs(3);
    /// A process is quiet if it used less processor time than this between two looks.
    const QUIET: Duration = Duration::from_millis(30);

    /// Ends only if `/proc` cannot be read.
    pub async fn watch() -> Option<()> {
        // The resident pages at the first look after the last shrinking: what resting itself takes.
        let mut at_rest = Some(0);
        loop {
            let before = processor_time();
            tokio::time::sleep(LOOK_EVERY).await;
            if processor_time().saturating_sub(before) > QUIET {
                at_rest = at_rest.or(Some(0));
                continue;
            }
            let resident: u64 =
                fs::read_to_string("/proc/self/statm").ok()?.split(' ').nth(1)?.parse().ok()?;
            if resident > *at_rest.get_or_insert(resident) * 5 / 4 {
                tokio::task::spawn_blocking(shrink).await.ok()?;
                at_rest = None;
            }
        }
    }

    fn processor_time() -> Duration {
        clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
    }

    #[expect(unsafe_code, reason = "neither call has a safe wrapper")]
    fn shrink() {
        #[cfg(target_env = "gnu")]
        // SAFETY: it releases only free memory, under the allocator's own locks.
        unsafe {
            libc::malloc_trim(0)
        };
        let maps = fs::read_to_string("/proc/self/smaps").unwrap_or_default();
        for range in unchanged_parts(&maps, shrink as fn() as usize) {
            // SAFETY: the range is read-only, is never unmapped, and holds only what the program's file does.
            // So the next access finds the same bytes.
            unsafe { libc::madvise(range.start as *mut libc::c_void, range.len(), libc::MADV_DONTNEED) };
        }
    }

    /// The read-only mappings of the file that holds `address`, less those in which a page was written, as
    /// the loader and a debugger do.
    fn unchanged_parts(smaps: &str, address: usize) -> Vec<Range<usize>> {
        let (mut unchanged, mut current) = (Vec::new(), None);
        for line in smaps.lines() {
            match Vec::from_iter(line.split_whitespace())[..] {
                [range, "r--p" | "r-xp", _, device, inode, _, ..] if inode != "0" => {
                    let hex = |text| usize::from_str_radix(text, 16).ok();
                    let range = range.split_once('-').and_then(|(start, end)| Some(hex(start)?..hex(end)?));
                    current = range.map(|range| (range, (device, inode)));
                }
                ["Anonymous:", written, ..] => unchanged.extend(current.take().filter(|_| written == "0")),
                _ => {}
            }
        }
        let program = unchanged.iter().find(|(range, _)| range.contains(&address)).map(|(_, file)| *file);
        unchanged.into_iter().filter(|(_, file)| Some(*file) == program).map(|(range, _)| range).collect()
    }

    #[cfg(test)]
    mod tests {
        use super::*;

        #[test]
        fn only_the_programs_own_unwritten_pages_are_let_go() {
            let smaps = "\
                1000-2000 r--p 00000000 fe:00 7 /a b\nAnonymous: 0 kB\n\
                2000-3000 r-xp 00001000 fe:00 7 /a b\nAnonymous: 0 kB\n\
                3000-4000 r--p 00002000 fe:00 7 /a b\nAnonymous: 4 kB\n\
                4000-5000 rw-p 00003000 fe:00 7 /a b\nAnonymous: 0 kB\n\
                5000-6000 r--p 00000000 fe:00 8 /model\nAnonymous: 0 kB\n\
                6000-7000 r--p 00000000 00:00 0\nAnonymous: 0 kB\n";
            assert_eq!(unchanged_parts(smaps, 0x2800), [0x1000..0x2000, 0x2000..0x3000]);
            assert!(unchanged_parts(smaps, 0x6800).is_empty());
        }
    }
}
