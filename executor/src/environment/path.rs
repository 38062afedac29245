//! Finds the user's programs, although a service manager starts the executor with next to no `PATH`.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use super::Variables;

const SYSTEM: [&str; 7] =
    ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/snap/bin"];
/// Where installers put programs. A relative one is in the user's home folder.
const USUAL: &str = ".local/bin bin .cargo/bin go/bin .bun/bin .deno/bin .volta/bin .pyenv/shims .rbenv/shims \
    .asdf/shims .local/share/mise/shims .local/share/pnpm .npm-global/bin .nix-profile/bin /usr/local/go/bin \
    /usr/local/cargo/bin /opt/homebrew/bin /home/linuxbrew/.linuxbrew/bin /run/current-system/sw/bin";
const LOGIN_SHELL_TIME: Duration = Duration::from_secs(3);
const MARK: &str = "longarm-path=";

/// The `PATH` for commands. One that somebody has put together is left as it is.
pub async fn complete(inherited: &Variables) -> String {
    let given = inherited.get("PATH").map_or("", String::as_str);
    if !given.split(':').all(|folder| folder.is_empty() || SYSTEM.contains(&folder)) {
        return given.to_owned();
    }
    let from_login = tokio::time::timeout(LOGIN_SHELL_TIME, ask_login_shell(inherited)).await;
    let known = format!("{}:{given}", from_login.ok().flatten().unwrap_or_default());
    let home = inherited.get("HOME").map(PathBuf::from).or_else(std::env::home_dir).unwrap_or_default();
    let usual = USUAL.split(' ').chain(SYSTEM).map(|folder| home.join(folder));

    let mut folders = Vec::new();
    for folder in std::env::split_paths(&known).chain(usual) {
        if folder.is_absolute() && !folders.contains(&folder) && tokio::fs::metadata(&folder).await.is_ok() {
            folders.push(folder);
        }
    }
    std::env::join_paths(folders)
        .map_or_else(|_| given.to_owned(), |path| path.to_string_lossy().into_owned())
}

/// Version managers such as nvm only set themselves up in a shell that is interactive.
#[expect(unsafe_code, reason = "an interactive shell must not take over the executor's terminal")]
async fn ask_login_shell(inherited: &Variables) -> Option<String> {
    let mut command = tokio::process::Command::new(inherited.get("SHELL").map_or("/bin/sh", String::as_str));
    command.args(["-i", "-l", "-c", &format!(r#"/bin/sh -c 'printf "\n{MARK}%s\n" "$PATH"'"#)]);
    command.env_clear().envs(inherited).current_dir("/").kill_on_drop(true);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    let mut shell = command.spawn().ok()?;
    let mut lines = BufReader::new(shell.stdout.take()?.take(1 << 20)).split(b'\n');
    loop {
        if let Some(path) = lines.next_segment().await.ok()??.strip_prefix(MARK.as_bytes()) {
            return String::from_utf8(path.to_vec()).ok();
        }
    }
}

/// Where `path` leads a shell that looks for `name`. Blocks.
pub fn find_program(path: &str, name: &str) -> Option<PathBuf> {
    path.split(':')
        .map(Path::new)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .find(|file| crate::platform::is_program(file))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[tokio::test]
    async fn a_bare_path_gains_the_login_shells_and_the_usual_folders() {
        let home = tempfile::tempdir().unwrap();
        let [tools, cargo] = ["tools", ".cargo/bin"].map(|folder| home.path().join(folder));
        [&tools, &cargo].into_iter().try_for_each(fs::create_dir_all).unwrap();
        fs::write(home.path().join(".profile"), "printf 'Welcome'; PATH=$HOME/tools:$PATH").unwrap();
        let with_path = |path: &str| {
            Variables::from([
                ("HOME".into(), home.path().display().to_string()),
                ("PATH".into(), path.into()),
            ])
        };

        let folders: Vec<_> = std::env::split_paths(&complete(&with_path("/usr/bin:/bin")).await).collect();
        assert!(folders[0] == tools && folders.contains(&cargo), "{folders:?}");
        assert_eq!(complete(&with_path("/opt/mine:/bin")).await, "/opt/mine:/bin");
    }
}
