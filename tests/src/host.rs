//! Another machine, as far as the network goes: a namespace with nothing but its own loopback.
//!
//! Nothing can connect into it, unless [`Host::expose`] opens a port. It can connect out only where
//! [`Host::reach`] has opened a way, as a machine behind NAT can. An ordinary user gets one inside a user
//! namespace, in which they are root.

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    net::{Ipv4Addr, SocketAddrV4},
    os::{
        fd::{AsFd, OwnedFd},
        unix::{net::UnixDatagram, process::CommandExt},
    },
    process::Command,
};

use anyhow::{Context, Result, bail};
use rustix::{
    net::{
        self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
        SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
    },
    process::getuid,
    thread::move_into_link_name_space,
};

use crate::{Cmd, Process, Relay, World, relay::Target};

/// Holds a namespace open, and says when it exists.
const HOLD: [&str; 3] = ["sh", "-c", "echo held && exec sleep infinity"];
const NEEDS: &str = "cannot make a namespace; the tests need root, or unprivileged user namespaces";

#[derive(Clone)]
pub struct Host {
    world: World,
    pid: u32,
}

impl World {
    /// The hosts of one world share a user namespace, so they can be joined with veth pairs.
    pub async fn host(&self) -> Result<Host> {
        let mut unshare = self.command("unshare").arg("--net");
        if !getuid().is_root() {
            let user = || hold(self.command("unshare").args(["--user", "--map-root-user"]));
            unshare = unshare.under(enter(self.user_namespace().get_or_try_init(user).await?.pid()));
        }
        let host = Host { world: self.clone(), pid: hold(unshare).await?.pid() };
        host.command("ip").args(["link", "set", "lo", "up"]).ok().await?;
        Ok(host)
    }
}

impl Host {
    /// A process in the namespace, for `ip link set DEVICE netns PID`.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// A program that runs inside, where it may use `ip` and `nft`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Cmd {
        self.world.command(program).on(self)
    }

    /// Makes `127.0.0.1:port` inside lead to the same port outside, for as long as the relay is kept.
    pub async fn reach(&self, port: u16) -> Result<Relay> {
        let socket = socket_in(self.pid).context("cannot make a socket in the namespace")?;
        net::sockopt::set_socket_reuseaddr(&socket, true)?;
        net::bind(&socket, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, port))?;
        net::listen(&socket, 128)?;
        Relay::on(tokio::net::TcpListener::from_std(socket.into())?, port)
    }

    /// Makes `127.0.0.1:port` outside lead to the same port inside, for as long as the relay is kept.
    pub async fn expose(&self, port: u16) -> Result<Relay> {
        let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        Relay::between(listener, Target { port, inside: Some(self.pid) })
    }

    pub(crate) fn entrance(&self) -> Vec<String> {
        enter(self.pid).into_iter().chain(["--net".to_owned()]).collect()
    }
}

/// A socket stays in the namespace where it was made. A process with threads may not enter a user
/// namespace, so a child makes it and passes it back.
#[allow(unsafe_code)]
pub(crate) fn socket_in(pid: u32) -> Result<OwnedFd> {
    let kinds = if getuid().is_root() { &["net"][..] } else { &["user", "net"] };
    let namespaces = kinds.iter().map(|kind| File::open(format!("/proc/{pid}/ns/{kind}")));
    let namespaces = namespaces.collect::<io::Result<Vec<_>>>()?;
    let (ours, theirs) = UnixDatagram::pair()?;
    let mut child = Command::new("true");
    // SAFETY: between fork and exec this only makes system calls, with buffers on the stack.
    unsafe { child.pre_exec(move || send_socket(&namespaces, &theirs)) };
    child.status()?;

    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT;
    net::recvmsg(&ours, &mut [IoSliceMut::new(&mut [0])], &mut control, flags)?;
    let Some(RecvAncillaryMessage::ScmRights(mut sockets)) = control.drain().next() else {
        bail!("the child sent none");
    };
    sockets.next().context("the child sent none")
}

fn send_socket(namespaces: &[File], to: &UnixDatagram) -> io::Result<()> {
    for namespace in namespaces {
        move_into_link_name_space(namespace.as_fd(), None)?;
    }
    let socket = net::socket_with(AddressFamily::INET, SocketType::STREAM, SocketFlags::NONBLOCK, None)?;
    let sockets = [socket.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&sockets));
    net::sendmsg(to, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    Ok(())
}

async fn hold(unshare: Cmd) -> Result<Process> {
    let process = unshare.args(HOLD).spawn("namespace").context(NEEDS)?;
    process.logged("held").await.context(NEEDS)?;
    Ok(process)
}

fn enter(pid: u32) -> Vec<String> {
    let user = if getuid().is_root() { &[][..] } else { &["--user", "--preserve-credentials"] };
    ["nsenter", "--target", &pid.to_string()].iter().chain(user).map(|word| (*word).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_host_reaches_only_the_ports_opened_for_it() -> Result<()> {
        let world = World::new()?;
        let host = world.host().await?;
        let port = world.free_port()?;
        let outside = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
        let dial = host.command("bash").args(["-c", &format!("echo hello >/dev/tcp/127.0.0.1/{port}")]);
        assert!(dial.ok().await.is_err());

        let _way_out = host.reach(port).await?;
        dial.ok().await?;
        let mut heard = String::new();
        tokio::io::AsyncReadExt::read_to_string(&mut outside.accept().await?.0, &mut heard).await?;
        assert_eq!(heard, "hello\n");
        world.finish()
    }
}
