//! The sandbox on macOS: each command starts under `sandbox-exec`, with its workspace's profile.

mod profile;

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
};

pub(super) use profile::Profile;
use profile::Reach;

use super::{Cell, Entry, Hidden, SandboxError, Scratch, Site, entry::Way, paths::resolve};

/// Works in the folder of the trial, and says what went wrong. `.SECRET` is `.secret` on the usual disk.
const TRIAL: &str = r#"
    echo a >inside/new && cat open >/dev/null || { echo "it refused what it should allow"; exit; }
    { echo a >outside; } 2>/dev/null && { echo "a command wrote outside its workspace"; exit; }
    ln inside/held/.secret inside/link; mv inside/held inside/moved
    for path in held/.secret held/.SECRET link moved/.secret; do
        cat "inside/$path" >/dev/null && { echo "a command read a hidden file"; exit; }
    done
    echo enforced"#;

pub(super) struct Seatbelt(Arc<Site>);

impl Seatbelt {
    /// Apple documents none of this and may change it, so it counts only once it has been seen to confine a
    /// command. Gives what is lacking beside the result. Blocks.
    pub fn probe(site: Arc<Site>) -> Result<(Self, Option<String>), String> {
        let folder = resolve(&std::env::temp_dir()).join(format!("longarm-trial-{}", uuid::Uuid::now_v7()));
        let said = trial(&folder, site.config.network).unwrap_or_else(|error| error.to_string());
        fs::remove_dir_all(&folder).ok();
        if said != "enforced" {
            return Err(format!("`sandbox-exec` failed its trial ({said})"));
        }
        Scratch::sweep(&site.scratch_root, &[]);
        let has_limits = site.config.max_memory_bytes().is_some() || site.config.max_processes.is_some();
        let lacking = "macOS cannot enforce `sandbox.max_memory_mb` or `sandbox.max_processes`";
        Ok((Self(site), has_limits.then(|| lacking.into())))
    }

    pub async fn prepare(
        &self,
        workspace: &Path,
        read_only: bool,
        env: &BTreeMap<String, String>,
    ) -> Result<Arc<Cell>, SandboxError> {
        let (site, workspace) = (Arc::clone(&self.0), workspace.to_owned());
        let [cargo_home, ssh_agent] =
            ["CARGO_HOME", "SSH_AUTH_SOCK"].map(|name| env.get(name).map(PathBuf::from));
        super::blocking(move || {
            let Site { config, rules, scratch_root } = &*site;
            let hidden = rules.hidden_from(&workspace);
            if hidden.covers(&workspace) {
                return Err(SandboxError::WorkspaceHidden(workspace));
            }
            let scratch = Scratch::of(scratch_root, &workspace);
            let cargo_home = cargo_home.or_else(|| Some(rules.user_home.as_ref()?.join(".cargo")));
            (scratch.create(&workspace, cargo_home.as_deref()))
                .map_err(SandboxError::at(format!("make its folders in {scratch_root:?}")))?;

            let mut writable = [&rules.writable[..], &[scratch.temp(), scratch.cache()]].concat();
            writable.extend(ssh_agent.map(|socket| resolve(&socket)).filter(|socket| is_socket(socket)));
            writable.extend((!read_only).then_some(workspace));
            let reach = Reach {
                hidden: &hidden,
                readable: vec![scratch.skills()],
                writable,
                network: config.network,
            };
            let variables = Scratch::variables(&scratch.temp(), &scratch.cache());
            Ok(Arc::new(Cell {
                entry: Entry { variables, way: Way::Seatbelt(Profile::new(&reach)) },
                fds: Vec::new(),
            }))
        })
        .await
    }
}

impl Profile {
    /// A command that runs `program` under these rules. It becomes that program, and keeps its pid.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new("/usr/bin/sandbox-exec");
        command.args(self.arguments()).arg(program);
        command
    }
}

fn is_socket(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| std::os::unix::fs::FileTypeExt::is_socket(&file.file_type()))
}

fn trial(folder: &Path, network: bool) -> io::Result<String> {
    let (inside, secret) = (folder.join("inside"), folder.join("inside/held/.secret"));
    fs::create_dir_all(inside.join("held"))?;
    [&secret, &folder.join("open")].into_iter().try_for_each(|file| fs::write(file, "a"))?;
    let hidden = Hidden { hidden: vec![secret], ..Hidden::default() };
    let profile =
        Profile::new(&Reach { hidden: &hidden, readable: Vec::new(), writable: vec![inside], network });
    let mut command = profile.command("/bin/sh");
    command.args(["-c", TRIAL]).env_clear().env("PATH", "/bin").current_dir(folder).stdin(Stdio::null());
    let output = command.output()?;
    let said = if output.stdout.is_empty() { output.stderr } else { output.stdout };
    Ok(String::from_utf8_lossy(&said).trim().to_owned())
}
