//! Real commands in real sandboxes. Every file that they try to reach is made here.

use std::collections::BTreeMap;
use std::fs;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::Arc;

use tempfile::TempDir;

use super::Cells;
use crate::sandbox::{Backend, Homes, Launch, Sandbox, SandboxConfig, SandboxError, Site};

/// A machine in a folder: `user` is the home folder, with longarm's two homes inside it.
struct Machine {
    root: PathBuf,
    workspace: PathBuf,
    read_only: bool,
    env: BTreeMap<String, String>,
    _folder: TempDir,
}

impl Machine {
    fn new(workspace: &str) -> Self {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let root = folder.path().to_owned();
        let env = [("PATH", "/usr/bin:/bin".to_owned()), ("HOME", format!("{}/user", root.display()))];
        let env = env.map(|(name, value)| (name.to_owned(), value)).into();
        let machine = Self { workspace: root.join(workspace), root, read_only: false, env, _folder: folder };
        for file in ["data/executor/key", "data/coordinator/token", ".ssh/id", ".netrc", ".config/gh/hosts"] {
            machine.write(&format!("user/{file}"), "SECRET");
        }
        machine.write("user/.bashrc", "plain");
        machine.write("user/notes", "plain");
        fs::create_dir_all(&machine.workspace).unwrap();
        machine
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn sandbox(&self, config: SandboxConfig) -> Sandbox {
        let homes = Homes {
            executor: self.root.join("user/data/executor"),
            others: vec![self.root.join("user/data/coordinator")],
            private_workspaces: Some(self.root.join("private")),
        };
        Sandbox::on_host(Site::new(config, &homes, Some(&self.root.join("user"))).unwrap()).unwrap()
    }

    /// The whole sandbox, and what is left of it without namespaces.
    fn both_levels(&self, config: SandboxConfig) -> [Sandbox; 2] {
        let both =
            [self.sandbox(config.clone()), self.sandbox(SandboxConfig { namespaces: false, ..config })];
        assert_eq!(both.each_ref().map(Sandbox::level), ["landlock+mounts", "landlock"]);
        both
    }

    async fn run(&self, sandbox: &Sandbox, script: &str) -> Output {
        let cell = sandbox.prepare(&self.workspace, self.read_only, &self.env).await.unwrap();
        let fds = cell.fds().iter().map(|fd| fd.try_clone_to_owned().unwrap()).collect();
        let args = ["-c".to_owned(), script.to_owned()];
        let launch = Launch { program: "bash", args: &args, env: &self.env, directory: &self.workspace };
        cell.entry().command(fds, &launch).unwrap().output().unwrap()
    }

    async fn works(&self, sandbox: &Sandbox, script: &str) -> String {
        let output = self.run(sandbox, script).await;
        assert!(output.status.success(), "{script} at {}: {output:?}", sandbox.level());
        String::from_utf8(output.stdout).unwrap()
    }

    async fn fails(&self, sandbox: &Sandbox, script: &str) -> String {
        let output = self.run(sandbox, script).await;
        assert!(!output.status.success(), "{script} at {}: {output:?}", sandbox.level());
        String::from_utf8(output.stderr).unwrap()
    }
}

#[tokio::test]
async fn a_command_writes_to_its_workspace_and_temporary_folder_only() {
    let machine = Machine::new("project");
    for sandbox in machine.both_levels(SandboxConfig::default()) {
        machine.works(&sandbox, "mkdir -p a && echo x > f && mv f a/ && echo y > $(mktemp)").await;
        machine.works(&sandbox, "echo x > /dev/null && echo x > /dev/stderr && cat <(echo x)").await;
        machine.works(&sandbox, "python3 -c 'import os, multiprocessing as m; os.openpty(); m.Lock()'").await;
        assert_eq!(machine.works(&sandbox, "cat ~/notes").await, "plain");
        for script in ["echo x > ../beside", "echo x >> ~/notes", "rm ~/notes", "ln ~/notes here"] {
            machine.fails(&sandbox, script).await;
        }
    }
    assert!(machine.workspace.join("a/f").exists());
}

#[tokio::test]
async fn homes_credentials_and_other_private_workspaces_cannot_be_read() {
    let machine = Machine::new("private/ours");
    machine.write("private/theirs/file", "SECRET");
    for sandbox in machine.both_levels(SandboxConfig::default()) {
        assert_eq!(machine.works(&sandbox, "echo ours > file; cat file").await, "ours\n");
        let found = machine.run(&sandbox, "grep -rs -e SECRET -e plain -l ~/.. | sort").await.stdout;
        assert_eq!(
            String::from_utf8(found).unwrap().replace(&machine.env["HOME"], ""),
            "/../user/.bashrc\n/../user/notes\n"
        );
        machine.fails(&sandbox, "cat ../theirs/file").await;
        machine.fails(&sandbox, "cat ~/.netrc").await;
    }
}

#[tokio::test]
async fn a_process_outside_can_be_neither_read_nor_signalled() {
    let machine = Machine::new("project");
    let mut outside = Command::new("sleep").arg("600").spawn().unwrap();
    let pid = outside.id();
    for sandbox in machine.both_levels(SandboxConfig::default()) {
        machine.fails(&sandbox, &format!("cat /proc/{pid}/environ")).await;
        machine.fails(&sandbox, &format!("cat /proc/{pid}/root$HOME/.ssh/id")).await;
        let refusal = machine.fails(&sandbox, &format!("kill -0 {pid}")).await;
        assert!(sandbox.explain(&refusal).unwrap().contains("kill_process"));
        machine.works(&sandbox, "sleep 600 & kill $!").await;
    }
    outside.kill().unwrap();
    outside.wait().unwrap();
}

#[tokio::test]
async fn the_home_folder_works_as_a_workspace_and_keeps_its_secrets() {
    let machine = Machine::new("user");
    machine.write("user/dotfiles/aws/credentials", "SECRET");
    std::os::unix::fs::symlink("dotfiles/aws", machine.workspace.join(".aws")).unwrap();
    let [sandbox, landlock_only] = machine.both_levels(SandboxConfig::default());
    machine.works(&sandbox, "echo x > new && echo x > .config/new && echo x > data/new && cat .bashrc").await;
    for script in [
        "grep -Rs SECRET .",
        "echo x >> .bashrc",
        "echo x > .ssh/authorized_keys",
        "mv .config moved",
        "mv data moved",
        "rm .aws",
        "umount .ssh",
    ] {
        machine.fails(&sandbox, script).await;
    }
    let refusal = landlock_only.prepare(&machine.workspace, false, &machine.env).await.unwrap_err();
    assert!(matches!(refusal, SandboxError::CannotHide { .. }), "{refusal}");
}

#[tokio::test]
async fn tmp_and_the_root_folder_work_as_workspaces() {
    for workspace in ["/tmp", "/"] {
        let machine = Machine::new(workspace);
        let sandbox = machine.sandbox(SandboxConfig::default());
        machine.works(&sandbox, "touch ~/new $TMPDIR/new && test ! -w /proc/self/comm").await;
        machine.fails(&sandbox, "grep -rs SECRET ~").await;
        assert!(machine.root.join("user/new").exists());
    }
}

#[tokio::test]
async fn a_cell_is_reused_until_a_credential_appears_or_is_replaced() {
    let machine = Machine::new("project");
    let sandbox = machine.sandbox(SandboxConfig::default());
    let prepare = || sandbox.prepare(&machine.workspace, false, &machine.env);
    assert!(Arc::ptr_eq(&prepare().await.unwrap(), &prepare().await.unwrap()));

    machine.write("user/.aws/credentials", "SECRET");
    machine.fails(&sandbox, "cat ~/.aws/credentials").await;
    machine.write("user/next", "SECRET");
    fs::rename(machine.root.join("user/next"), machine.root.join("user/.netrc")).unwrap();
    machine.fails(&sandbox, "cat ~/.netrc").await;

    fs::remove_dir(&machine.workspace).unwrap();
    machine.write("project/again", "made again");
    assert_eq!(machine.works(&sandbox, "cat again").await, "made again");
}

#[tokio::test]
async fn the_owner_opens_and_hides_more_paths() {
    let machine = Machine::new("project");
    machine.write("shared/old", "");
    machine.write("user/.config/gh/settings", "");
    let config = SandboxConfig {
        readable: vec!["~/.ssh".into(), "~/.config/gh/settings".into()],
        writable: vec![machine.root.join("shared")],
        hidden: vec!["~/notes".into()],
        ..SandboxConfig::default()
    };
    for sandbox in machine.both_levels(config) {
        assert_eq!(machine.works(&sandbox, "cat ~/.ssh/id; touch ../shared/new").await, "SECRET");
        machine.fails(&sandbox, "touch ~/.ssh/new").await;
        machine.works(&sandbox, "cat ~/.config/gh/settings && ! cat ~/.config/gh/hosts").await;
        machine.fails(&sandbox, "cat ~/notes").await;
    }
}

#[tokio::test]
async fn a_read_only_workspace_cannot_be_changed() {
    let machine = Machine { read_only: true, ..Machine::new("project") };
    machine.write("project/file", "text");
    for sandbox in machine.both_levels(SandboxConfig::default()) {
        machine.works(&sandbox, "cp file $TMPDIR/").await;
        machine.fails(&sandbox, "echo x > file").await;
    }
}

#[tokio::test]
async fn tmp_is_the_workspaces_own_and_lasts_until_it_is_discarded() {
    let (mut machine, elsewhere) = (Machine::new("project"), Machine::new("project"));
    let sandbox = machine.sandbox(SandboxConfig::default());
    let file = format!("{}.own", machine.root.display());
    machine.works(&sandbox, &format!("echo kept > {file}")).await;
    assert_eq!(machine.works(&sandbox, &format!("cat {file}")).await, "kept\n");
    assert!(!fs::exists(&file).unwrap());

    let read_elsewhere = format!("cat {}/user/notes", elsewhere.root.display());
    machine.fails(&sandbox, &read_elsewhere).await;
    machine.env.insert("VIRTUAL_ENV".into(), elsewhere.workspace.display().to_string());
    machine.works(&sandbox, &read_elsewhere).await;

    sandbox.discard(&machine.workspace).await;
    machine.fails(&sandbox, &format!("cat {file}")).await;
}

#[tokio::test]
async fn without_the_network_the_machines_servers_are_out_of_reach() {
    let machine = Machine::new("project");
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(": < /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    for sandbox in machine.both_levels(SandboxConfig::default()) {
        machine.works(&sandbox, &connect).await;
    }
    let offline = machine.both_levels(SandboxConfig { network: false, ..SandboxConfig::default() });
    for sandbox in &offline {
        machine.fails(sandbox, &connect).await;
    }
    let own_server =
        "import socket as s; l = s.create_server(('127.0.0.1', 0)); s.create_connection(l.getsockname())";
    machine.works(&offline[0], &format!("python3 -c \"{own_server}\"")).await;
}

#[tokio::test]
async fn an_ssh_agent_is_reached_only_if_its_variable_is_passed() {
    let mut machine = Machine::new("project");
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let socket = folder.path().join("agent");
    let _agent = UnixListener::bind(&socket).unwrap();
    let connect = format!("python3 -c 'import socket as s; s.socket(s.AF_UNIX).connect({socket:?})'");
    let sandbox = machine.sandbox(SandboxConfig::default());
    machine.fails(&sandbox, &connect).await;
    machine.env.insert("SSH_AUTH_SOCK".into(), socket.display().to_string());
    machine.works(&sandbox, &connect).await;
}

#[tokio::test]
async fn memory_and_processes_are_limited() {
    let machine = Machine::new("project");
    let limits = SandboxConfig {
        max_memory_mb: 100.try_into().ok(),
        max_processes: 16.try_into().ok(),
        ..Default::default()
    };
    let sandbox = machine.sandbox(limits);
    let allocate = |mebibytes: u32| format!("python3 -c 'b\"x\" * ({mebibytes} << 20)'");
    machine.works(&sandbox, &allocate(10)).await;
    machine.fails(&sandbox, &allocate(300)).await;
    let spawn = |count: u32| {
        format!(
            "python3 -c 'import subprocess as s; [s.Popen(\"cat\", stdin=s.PIPE) for _ in range({count})]'"
        )
    };
    machine.works(&sandbox, &spawn(4)).await;
    let refusal = machine.fails(&sandbox, &spawn(40)).await;
    assert!(sandbox.explain(&refusal).unwrap().contains("sandbox.max_processes"), "{refusal}");
}

#[tokio::test]
async fn mounts_alone_still_hide_and_protect() {
    let machine = Machine::new("project");
    let site = Arc::clone(&machine.sandbox(SandboxConfig::default()).0.site);
    let cells = Cells { landlock: false, ..Cells::probe(Arc::clone(&site)).unwrap().0 };
    let sandbox = Sandbox::new(site, Backend::Linux(Arc::new(cells)));
    assert_eq!(sandbox.level(), "mounts");
    machine.works(&sandbox, "touch file").await;
    let through_proc = format!("cat /proc/{}/root$HOME/.ssh/id", std::process::id());
    for script in ["touch ~/new", "chmod 777 ~/notes", "cat ~/.ssh/id", "umount ~/.ssh", &through_proc] {
        machine.fails(&sandbox, script).await;
    }
}

#[test]
fn a_required_sandbox_refuses_to_start_at_a_lower_level() {
    let config = SandboxConfig { required: true, namespaces: false, ..SandboxConfig::default() };
    let homes = Homes { executor: "/nonexistent".into(), ..Homes::default() };
    let refusal = Sandbox::on_host(Site::new(config, &homes, None).unwrap()).err().unwrap().to_string();
    assert!(refusal.contains("\"landlock\"") && refusal.contains("sandbox.namespaces"), "{refusal}");
}
