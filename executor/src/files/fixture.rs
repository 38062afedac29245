//! A workspace and an executor's state in temporary folders, for tests.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use longarm_proto::{CallContext, CallResult};
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;
use tempfile::TempDir;

use super::{Access, FileService, Files, FilesConfig, Workspace, Workspaces};

pub(super) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() }
}

pub(super) struct Fixture {
    /// Holds `work`, `state` and whatever a test puts outside the workspace.
    pub base: TempDir,
    pub root: PathBuf,
    pub files: Files,
    pub access: Access,
    pub context: CallContext,
}

impl Fixture {
    pub fn new() -> Self {
        Self::with(FilesConfig::default())
    }

    pub fn with(config: FilesConfig) -> Self {
        let base = tempfile::tempdir().unwrap();
        let root = base.path().canonicalize().unwrap().join("work");
        fs::create_dir(&root).unwrap();
        let files = Files::open(&base.path().join("state"), config).unwrap();
        let context = CallContext { conversation: "talk".into(), ..CallContext::default() };
        Self { base, root, files, access: Access::default(), context }
    }

    pub fn restart(&mut self) {
        self.files =
            Files::open(&self.base.path().join("state"), FilesConfig::clone(&self.files.0.config.load()))
                .unwrap();
    }

    pub fn workspace(&self) -> Workspace {
        Workspace::open(&self.root, self.access.clone()).unwrap()
    }

    /// The one private workspace is the fixture's own, under the name `work`.
    pub fn service(&self) -> FileService {
        FileService { files: self.files.clone(), workspaces: std::sync::Arc::new(self.workspace()) }
    }

    pub fn put(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.root.join(path)).unwrap();
    }

    pub fn chmod(&self, path: &str, mode: u32) {
        fs::set_permissions(self.root.join(path), fs::Permissions::from_mode(mode)).unwrap();
    }

    pub fn mode(&self, path: &str) -> u32 {
        fs::metadata(self.root.join(path)).unwrap().permissions().mode() & 0o7777
    }

    pub fn get(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Everything in the workspace, temporary files included.
    pub fn tree(&self) -> BTreeMap<String, String> {
        tree(&self.root)
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> CallResult {
        self.files.call(self.workspace(), &self.context, tool, &arguments.to_string()).await
    }

    pub async fn ok(&self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments).await;
        assert!(result.ok, "{tool} failed: {}", result.text);
        result.text
    }

    pub async fn refused(&self, tool: &str, arguments: Value, reason: &str) {
        let result = self.call(tool, arguments).await;
        assert!(!result.ok && result.text.contains(reason), "{tool} said: {}", result.text);
    }
}

impl Workspaces for Workspace {
    fn open(&self, _: &CallContext) -> Result<Workspace, String> {
        Ok(self.clone())
    }

    fn allows_transfers(&self) -> bool {
        true
    }

    fn private_folder(&self, conversation: &str) -> Result<PathBuf, String> {
        Ok(self.root().with_file_name(conversation))
    }

    fn in_use(&self, _: &str) -> bool {
        false
    }

    fn discard<'a>(&'a self, _: &'a Path) -> futures_util::future::BoxFuture<'a, ()> {
        Box::pin(async {})
    }
}

pub(super) fn tree(root: &Path) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let metadata = path.symlink_metadata().unwrap();
            let content = if metadata.is_symlink() {
                format!("-> {}", path.read_link().unwrap().display())
            } else if metadata.is_dir() {
                folders.push(path.clone());
                "/".into()
            } else {
                let run_bit = if metadata.permissions().mode() & 0o100 == 0 { "" } else { "*" };
                format!("{run_bit}{}", String::from_utf8_lossy(&fs::read(&path).unwrap()))
            };
            found.insert(path.strip_prefix(root).unwrap().display().to_string(), content);
        }
    }
    found
}
