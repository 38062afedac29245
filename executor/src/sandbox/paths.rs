//! The owner's rules about paths: the defaults and the settings, resolved once at start.
//!
//! They are not resolved again, so a symlink that a command makes later cannot redirect them.

use std::path::{Path, PathBuf};

use super::{Hidden, SandboxConfig, SandboxError};

/// Credentials, under the user's home folder.
const CREDENTIALS: &[&str] = &[
    ".ssh",
    ".aws",
    ".azure",
    ".gnupg",
    ".kube",
    ".docker",
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".vault-token",
    ".password-store",
    ".git-credentials",
    ".bash_history",
    ".zsh_history",
    ".mozilla",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".config/chromium",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/google-chrome",
    ".local/share/keyrings",
    ".terraform.d/credentials.tfrc.json",
];

/// The same, where only this system keeps them.
const LOCAL_CREDENTIALS: &[&str] = if cfg!(target_os = "macos") {
    &[
        "Library/Application Support/Firefox",
        "Library/Application Support/Google/Chrome",
        "Library/Cookies",
        "Library/Keychains",
        "Library/Safari",
    ]
} else if cfg!(windows) {
    &[
        "_netrc",
        "AppData/Local/Google/Chrome",
        "AppData/Local/Microsoft/Credentials",
        "AppData/Local/Microsoft/Edge",
        "AppData/Roaming/GitHub CLI",
        "AppData/Roaming/Microsoft/Credentials",
        "AppData/Roaming/Microsoft/Protect",
        "AppData/Roaming/Microsoft/Windows/PowerShell/PSReadLine",
        "AppData/Roaming/Mozilla",
        "AppData/Roaming/gcloud",
        "AppData/Roaming/gnupg",
    ]
} else {
    &[]
};

/// The system's credentials, and the sockets of services that run programs for whoever connects.
const SYSTEM_SECRETS: &[&str] = &[
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssh/ssh_host_ecdsa_key",
    "/etc/ssh/ssh_host_ed25519_key",
    "/etc/ssh/ssh_host_rsa_key",
    "/etc/ssl/private",
    "/run/secrets",
    "/run/credentials",
    "/run/containerd",
    "/run/dbus",
    "/run/docker.sock",
    "/run/podman",
    "/run/systemd/private",
];

/// The same kind of sockets, under `XDG_RUNTIME_DIR`.
const SESSION_SOCKETS: &[&str] = &["bus", "systemd", "docker.sock", "podman", "gnupg", "keyring"];

/// What the user's shell and session run by themselves. It matters when the workspace is the home
/// folder.
const STARTUP_FILES: &[&str] = &[
    ".bash_login",
    ".bash_logout",
    ".bash_profile",
    ".bashrc",
    ".profile",
    ".zprofile",
    ".zshenv",
    ".zshrc",
    ".gitconfig",
    ".cargo",
    ".config/autostart",
    ".config/fish",
    ".config/git",
    ".config/systemd",
    ".local/bin",
];

const LOCAL_STARTUP_FILES: &[&str] = if cfg!(target_os = "macos") {
    &[".zlogin", "Library/LaunchAgents"]
} else if cfg!(windows) {
    &[
        "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup",
        "Documents/PowerShell",
        "Documents/WindowsPowerShell",
    ]
} else {
    &[]
};

/// The folders of longarm itself.
#[derive(Clone, Debug, Default)]
pub struct Homes {
    pub executor: PathBuf,
    /// The coordinator's home, and its database's folder.
    pub others: Vec<PathBuf>,
    /// The folder that holds every conversation's private workspace.
    pub private_workspaces: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub(super) struct PathRules {
    pub hidden: Vec<PathBuf>,
    pub protected: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Hidden and protected paths as they were named, where a symlink made that differ.
    pub links: Vec<PathBuf>,
    pub user_home: Option<PathBuf>,
}

impl PathRules {
    pub fn new(
        config: &SandboxConfig,
        homes: &Homes,
        user_home: Option<&Path>,
    ) -> Result<Self, SandboxError> {
        let setting = |setting, paths: &[PathBuf]| -> Result<Vec<PathBuf>, SandboxError> {
            paths.iter().map(|path| absolute(setting, path, user_home)).collect()
        };
        let resolve_all = |paths: Vec<PathBuf>| paths.iter().map(|path| resolve(path)).collect::<Vec<_>>();
        let mut rules = Self {
            readable: resolve_all(setting("readable", &config.readable)?),
            writable: resolve_all(setting("writable", &config.writable)?),
            user_home: user_home.map(resolve),
            ..Self::default()
        };

        let mut always = setting("hidden", &config.hidden)?;
        always.push(homes.executor.clone());
        always.extend(homes.others.iter().chain(&homes.private_workspaces).cloned());
        // This user may run a coordinator or another executor beside this one.
        always.extend(
            [longarm_config::coordinator_home(), longarm_config::executor_home()].into_iter().flatten(),
        );
        for path in always {
            let real = rules.follow(path);
            rules.hidden.push(real);
        }

        let session = std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from);
        let home = rules.user_home.clone();
        let secrets = (under(home.as_deref(), CREDENTIALS))
            .chain(under(home.as_deref(), LOCAL_CREDENTIALS))
            .chain(under(session.as_deref(), SESSION_SOCKETS))
            .chain(SYSTEM_SECRETS.iter().map(PathBuf::from));
        for path in secrets {
            let real = rules.follow(path);
            if !rules.readable.contains(&real) && !rules.writable.contains(&real) {
                rules.hidden.push(real);
            }
        }
        rules.protected.extend(rules.readable.iter().filter(|path| !rules.writable.contains(path)).cloned());

        // The executor runs its own binary again, outside the sandbox, for every command.
        let kernel = ["/proc", "/sys"].map(PathBuf::from);
        let startup =
            under(home.as_deref(), STARTUP_FILES).chain(under(home.as_deref(), LOCAL_STARTUP_FILES));
        for path in startup.chain(std::env::current_exe()).chain(kernel) {
            let real = rules.follow(path);
            if !rules.writable.contains(&real) {
                rules.protected.push(real);
            }
        }
        Ok(rules)
    }

    fn follow(&mut self, path: PathBuf) -> PathBuf {
        let real = resolve(&path);
        if real != path {
            self.links.push(path);
        }
        real
    }

    pub fn hidden_from(&self, workspace: &Path) -> Hidden {
        let opened = self.readable.iter().chain(&self.writable).cloned().chain([workspace.to_owned()]);
        // A workspace inside a protected folder was chosen so that it can be edited.
        let protected = self.protected.iter().filter(|path| !workspace.starts_with(path));
        Hidden {
            hidden: self.hidden.clone(),
            opened: opened.collect(),
            protected: protected.cloned().collect(),
        }
    }
}

fn under(folder: Option<&Path>, names: &'static [&str]) -> impl Iterator<Item = PathBuf> {
    folder.into_iter().flat_map(move |folder| names.iter().map(move |name| folder.join(name)))
}

fn absolute(setting: &'static str, path: &Path, user_home: Option<&Path>) -> Result<PathBuf, SandboxError> {
    match (path.strip_prefix("~"), user_home) {
        (Ok(rest), Some(home)) => Ok(home.join(rest)),
        _ if path.is_absolute() => Ok(path.to_owned()),
        _ => Err(SandboxError::RelativePath { setting, path: path.to_owned() }),
    }
}

/// Resolves the symlinks in as much of `path` as exists.
pub(super) fn resolve(path: &Path) -> PathBuf {
    match (crate::platform::real_path(path), path.parent(), path.file_name()) {
        (Ok(real), ..) => real,
        (_, Some(parent), Some(name)) => resolve(parent).join(name),
        _ => path.to_owned(),
    }
}
