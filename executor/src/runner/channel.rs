//! The runner's end of a connection. It never waits for the executor, which may be stopped or gone.

use std::{
    io::{self, IoSliceMut, Write},
    mem::{self, MaybeUninit},
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::UnixStream,
    },
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::Errno,
    net::{RecvAncillaryBuffer, RecvAncillaryMessage, recvmsg},
};

use super::{
    os::RECEIVE_FLAGS,
    protocol::{self, Job, Order, Status},
    signals::Signals,
};
use crate::sandbox::MAX_FDS;

pub struct Channel {
    socket: UnixStream,
    received: Vec<u8>,
    fds: Vec<OwnedFd>,
    unsent: Vec<u8>,
    reported: Option<Status>,
}

impl Channel {
    pub fn new(socket: UnixStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self { socket, received: Vec::new(), fds: Vec::new(), unsent: Vec::new(), reported: None })
    }

    pub fn interest(&self) -> PollFd<'_> {
        let events = if self.is_backed_up() { PollFlags::IN | PollFlags::OUT } else { PollFlags::IN };
        PollFd::new(&self.socket, events)
    }

    /// Whether a status is half sent, because the other end is not reading.
    pub fn is_backed_up(&self) -> bool {
        !self.unsent.is_empty()
    }

    /// Bytes that have come and are not yet a whole order.
    pub fn buffered(&self) -> usize {
        self.received.len()
    }

    /// Takes in some of what has arrived. False once the other end is gone.
    pub fn receive(&mut self) -> bool {
        let mut data = [0; 16 << 10];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FDS))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let buffers = &mut [IoSliceMut::new(&mut data)];
        let count = match recvmsg(self.socket.as_fd(), buffers, &mut control, RECEIVE_FLAGS) {
            Ok(message) => message.bytes,
            Err(error) => return matches!(error, Errno::AGAIN | Errno::INTR),
        };
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(fds) = message {
                self.fds.extend(fds);
            }
        }
        self.received.extend_from_slice(&data[..count]);
        count > 0
    }

    pub fn take_fds(&mut self) -> Vec<OwnedFd> {
        mem::take(&mut self.fds)
    }

    pub fn next_order(&mut self) -> Option<Order> {
        loop {
            let rest = self.received.split_off(memchr::memchr(b'\n', &self.received)? + 1);
            if let Ok(order) = serde_json::from_slice(&mem::replace(&mut self.received, rest)) {
                return Some(order);
            }
        }
    }

    /// Whether the other end has been sent this very status.
    pub fn has_reported(&self, status: &Status) -> bool {
        self.unsent.is_empty() && self.reported.as_ref() == Some(status)
    }

    /// Sends as much as the socket takes. True once the other end has `status`, or is gone.
    pub fn report(&mut self, status: &Status) -> bool {
        while !self.has_reported(status) {
            if self.unsent.is_empty() {
                self.unsent = protocol::encode(status).unwrap_or_default();
                self.reported = Some(status.clone());
            }
            match self.socket.write(&self.unsent) {
                Ok(count) => drop(self.unsent.drain(..count)),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return false,
                Err(_) => self.unsent.clear(),
            }
        }
        true
    }

    /// Sends a job's last status, however long that takes: nothing depends on this runner any more.
    pub fn report_last(&mut self, status: &Status) -> io::Result<()> {
        while !self.report(status) {
            // The executor may be stuck sending input, and reads nothing until that is taken.
            wait(&mut [self.interest()], None)?;
            self.receive();
        }
        self.reported = None;
        Ok(())
    }

    /// Skips orders that came too late for the job before.
    pub fn wait_for_job(&mut self, signals: &Signals) -> io::Result<Option<(Box<Job>, Vec<OwnedFd>)>> {
        loop {
            while let Some(order) = self.next_order() {
                if let Order::Start(job) = order {
                    return Ok(Some((job, self.take_fds())));
                }
            }
            wait(&mut [self.interest(), PollFd::new(signals, PollFlags::IN)], None)?;
            signals.clear();
            if signals.terminated() || !self.receive() {
                return Ok(None);
            }
        }
    }
}

/// Returns when a descriptor is ready, a signal has come, or the time is up.
pub fn wait(fds: &mut [PollFd<'_>], limit: Option<std::time::Duration>) -> io::Result<()> {
    let limit = limit.and_then(|limit| limit.try_into().ok());
    match poll(fds, limit.as_ref()) {
        Ok(_) | Err(Errno::INTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
