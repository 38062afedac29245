//! A real OpenSSH server with keys and accounts of its own.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::World;

/// It ends with its world.
pub struct Sshd {
    port: u16,
    client_config: PathBuf,
}

impl Sshd {
    /// Writes a client's key and `config` into the folder `client`. The account's shell is bash, and its home
    /// has no start-up files.
    pub async fn start(world: &World, client: &Path) -> Result<Self> {
        let (port, folder) = (world.free_port()?, world.dir(world.numbered("sshd"))?);
        let (server, ssh) = (folder.display(), client.display());
        let client_config = format!(
            "User tester\nIdentityFile {ssh}/id\nUserKnownHostsFile {ssh}/known_hosts\nHostKeyAlias server\n\
             BatchMode yes\n"
        );
        let settings = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {server}/host\nAuthorizedKeysFile {ssh}/id.pub\n\
             StrictModes no\nPidFile none\nPasswordAuthentication no\nMaxSessions 100\n\
             Subsystem sftp internal-sftp\n"
        );
        world.write(folder.join("sshd_config"), settings)?;
        let keys = format!(
            "ssh-keygen -qt ed25519 -N '' -f host; ssh-keygen -qt ed25519 -N '' -f {ssh}/id
             echo \"server $(cat host.pub)\" > {ssh}/known_hosts
             echo \"tester:*:$UID:$(id -g)::{server}:/bin/bash\" | cat - /etc/passwd > passwd
             echo sshd:*:65534:65534::/run/sshd:/bin/false >> passwd"
        );
        world.command("bash").args(["-ec", &keys]).dir(&folder).ok().await?;
        // This user's real account may be locked or have no shell, so the server gets accounts of its own.
        let serve = "[ $UID = 0 ] && mkdir -p /run/sshd || as_user='--map-current-user --keep-caps'
            exec unshare --mount $as_user sh -c 'mount -nB passwd /etc/passwd && exec $(command -v sshd) -Def $PWD/sshd_config'";
        let process = world.command("bash").args(["-c", serve]).dir(&folder).spawn("sshd")?;
        process.logged("Server listening").await?;
        Ok(Self { port, client_config: world.write(client.join("config"), client_config)? })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// For `ssh -F`.
    pub fn client_config(&self) -> &Path {
        &self.client_config
    }
}
