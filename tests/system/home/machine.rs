//! A throwaway machine with a real systemd as its first process, and one ordinary user. It needs root.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    time::Instant,
};

use longarm_tests::prelude::*;

pub const USER: &str = "tester";
pub const UID: u32 = 4242;

const BOOT: &str = include_str!("boot.sh");
/// Joins the control group `$0`, and runs the rest in new namespaces.
const ENTER: &str = r#"echo $$ >"$0/cgroup.procs" && exec unshare --mount --pid --ipc --uts --cgroup --fork --kill-child "$@""#;

pub struct Machine {
    world: World,
    pub host: Host,
    init: u32,
    _group: Group,
}

/// A control group below this process's own, in which the machine makes its own.
struct Group(PathBuf);

impl Machine {
    pub async fn boot(world: &World) -> Result<Self> {
        let (host, group) = (world.host().await?, Group::new()?);
        let boot = host.command("sh").args(["-c", ENTER]).arg(&group.0).args(["sh", "-c", BOOT, "boot"]);
        let outer = boot.arg(world.path("").components().as_path()).spawn("machine")?;
        let first = || {
            let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", outer.pid())).ok()?;
            let pid: u32 = children.trim().parse().ok()?;
            Path::new(&format!("/proc/{pid}/root/run/dbus/system_bus_socket")).exists().then_some(pid)
        };
        let is_systemd = |pid| fs::read(format!("/proc/{pid}/comm")).is_ok_and(|name| name == b"systemd\n");
        outer.until("boot", || async { first().is_some_and(is_systemd) }).await?;
        let machine = Self { world: world.clone(), host, init: first().context("it ended")?, _group: group };

        machine.root(["systemctl", "start", "multi-user.target"]).ok().await?;
        machine.root(["journalctl", "--follow", "--output=cat"]).spawn("journal")?;
        let add = machine.root(["useradd", "--create-home", "--no-log-init", "--uid", &UID.to_string()]);
        add.arg("--home-dir").arg(machine.home()).arg(USER).ok().await?;
        Ok(machine)
    }

    /// The user's home folder, which has the same path outside.
    pub fn home(&self) -> PathBuf {
        self.world.path(USER)
    }

    pub fn root(&self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Cmd {
        let enter = self.world.command("nsenter").args(["--all", "--target", &self.init.to_string()]);
        let enter = enter.env_remove("LONGARM_HOME").env_remove("LONGARM_EXECUTOR_HOME");
        enter.env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").env("HOME", "/root").args(words)
    }

    /// Runs in the folder `project` of the user's home.
    pub fn user(&self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Cmd {
        let assume = self.root(["setpriv", "--reuid", USER, "--regid", USER, "--init-groups"]);
        assume
            .args(["sh", "-c", r#"cd && mkdir -p project && cd project && exec "$@""#, "sh"])
            .args(words)
            .env("HOME", self.home())
    }
}

impl Group {
    fn new() -> Result<Self> {
        let (mounts, own) = (fs::read_to_string("/proc/mounts")?, fs::read_to_string("/proc/self/cgroup")?);
        let mount =
            mounts.lines().find(|line| line.contains(" cgroup2 ")).and_then(|it| it.split(' ').nth(1));
        let own = own.lines().find_map(|line| line.strip_prefix("0::/"));
        let (mount, own) = mount.zip(own).context("systemd needs version 2 of control groups")?;
        let path = Path::new(mount).join(own).join(format!("longarm-test-{}", fastrand::u64(..)));
        fs::create_dir(&path).context("cannot make a control group, which takes root")?;
        Ok(Self(path))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        fn remove(group: &Path) -> std::io::Result<()> {
            let mut inside =
                fs::read_dir(group)?.flatten().map(|entry| entry.path()).filter(|it| it.is_dir());
            inside.try_for_each(|group| remove(&group)).and_then(|()| fs::remove_dir(group))
        }
        _ = fs::write(self.0.join("cgroup.kill"), "1");
        let deadline = Instant::now() + Duration::from_secs(10);
        while remove(&self.0).is_err() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}
