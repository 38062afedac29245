//! OpenSSH as a peer: a server, and clients that share one connection to it.

use std::path::PathBuf;

use longarm_tests::prelude::*;

use super::program;

pub const HOST: &str = "127.0.0.1";
/// The fastest cipher on a processor with AES instructions. The default is ChaCha20.
pub const FAST_CIPHER: [&str; 2] = ["-c", "aes128-gcm@openssh.com"];

pub struct Ssh {
    world: World,
    server: Sshd,
}

/// An open connection.
pub struct Shared<'a> {
    ssh: &'a Ssh,
    socket: PathBuf,
}

impl Ssh {
    pub async fn start(world: &World) -> Result<Self> {
        Ok(Self { world: world.clone(), server: Sshd::start(world, &world.dir("ssh")?).await? })
    }

    pub fn port(&self) -> u16 {
        self.server.port()
    }

    /// `ssh` or `scp`, which makes a connection of its own.
    pub fn client(&self, program: &str, port: u16) -> Cmd {
        let command = self.world.command(program).arg("-F").arg(self.server.client_config());
        command.args(["-o", &format!("Port={port}")])
    }

    pub async fn connect(&self, port: u16, options: &[&str]) -> Result<Shared<'_>> {
        let socket = self.world.path(format!("ssh/{:x}.socket", fastrand::u32(..)));
        let master =
            self.client("ssh", port).args(options).arg("-MNS").arg(&socket).arg(HOST).spawn("ssh")?;
        master.until("connect", || async { socket.exists() }).await?;
        Ok(Shared { ssh: self, socket })
    }
}

impl Shared<'_> {
    /// `ssh` or `scp`. Where the shared connection is gone it fails, and does not open a slower one.
    pub fn client(&self, program: &str) -> Cmd {
        let socket = format!("ControlPath={}", self.socket.display());
        self.ssh.client(program, self.ssh.port()).args(["-o", &socket, "-o", "ProxyCommand=false"])
    }

    pub fn caller(&self) -> Result<impl FnMut() -> Result<Duration> + Send + use<>> {
        Ok(program::timer(program::plain(self.client("ssh").args([HOST, "true"]))?))
    }
}
