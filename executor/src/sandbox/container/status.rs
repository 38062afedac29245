//! Takes the exit status that `run.sh` writes out of a stream of output.
//!
//! It travels with the output so that, once it has arrived, everything before it has too.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Status {
    pub code: u8,
    /// Whether processes that the command started are still running.
    pub left_running: bool,
}

const DIGITS: usize = 4;

pub struct Filter {
    marker: Vec<u8>,
    /// What may be the start of the marker.
    held: Vec<u8>,
    pub status: Option<Status>,
}

impl Filter {
    pub fn new(mark: u64) -> Self {
        Self { marker: format!("\x1e{mark}").into_bytes(), held: Vec::new(), status: None }
    }

    /// The output that can be passed on now.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut output = std::mem::take(&mut self.held);
        output.extend_from_slice(bytes);
        if self.status.is_some() {
            return output;
        }
        let could_match =
            |at: &usize| output[*at..].iter().zip(&self.marker).all(|(got, wanted)| got == wanted);
        let Some(start) = memchr::memchr_iter(self.marker[0], &output).find(could_match) else {
            return output;
        };
        let (digits, end) = (start + self.marker.len(), start + self.marker.len() + DIGITS);
        match output.get(digits..end) {
            Some(digits) => {
                let code = String::from_utf8_lossy(&digits[1..]).parse().unwrap_or(u8::MAX);
                self.status = Some(Status { code, left_running: digits[0] == b'1' });
                output.drain(start..end);
            }
            None => self.held = output.split_off(start),
        }
        output
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_status_is_removed_wherever_the_stream_is_cut() {
        let stream = b"a\x1e12\x1e\x1e123451007b\x1e1";
        for size in 1..=stream.len() {
            let mut filter = Filter::new(12345);
            let output: Vec<_> = stream.chunks(size).flat_map(|chunk| filter.push(chunk)).collect();
            assert_eq!(output, b"a\x1e12\x1eb\x1e1");
            assert_eq!(filter.status, Some(Status { code: 7, left_running: true }));
        }
    }
}
