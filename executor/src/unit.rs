//! `longarm-executor service`: the executor's part in being a systemd unit or a launchd job.

use std::{fs, path::Path, time::Duration};

use anyhow::{Context, Result, anyhow};
use longarm_config::Source;
use longarm_service::{Preparation, Role, Server, Wanted};

use crate::{cli::Run, config::ExecutorConfig, connect, environment};

const JOIN_LIMIT: Duration = Duration::from_secs(30);
/// An executor that cannot set up its sandbox, or that is refused, has ended by then.
const SETTLED: Duration = Duration::from_secs(1);

/// Holds the arguments that lead to the executor's command line.
pub struct Executor(pub &'static [&'static str]);

impl Server for Executor {
    const ROLE: Role = Role::Executor;
    type Options = Run;
    type Error = anyhow::Error;

    fn prefix(&self) -> &[&str] {
        self.0
    }

    fn words(&self, Run { workspace, listen, .. }: &Run) -> Result<Vec<String>> {
        let mut words = vec!["run".to_owned()];
        if let Some(folder) = workspace.as_ref().map(std::path::absolute).transpose()? {
            words.extend(
                ["--workspace", folder.to_str().context("`--workspace` is not UTF-8")?].map(Into::into),
            );
        }
        words.extend(listen.iter().flat_map(|address| ["--listen".to_owned(), address.clone()]));
        Ok(words)
    }

    fn prepare(&self, options: &Run, &Preparation { home, variables, .. }: &Preparation) -> Result<Wanted> {
        let source = Source::executor(home).with_environment(variables);
        let mut config: ExecutorConfig = source.load()?;
        config.check().map_err(|problem| anyhow!(problem))?;
        config.connect.listen = options.listen.clone().or(config.connect.listen);

        // It logs why a coordinator cannot be reached.
        longarm_telemetry::init();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let join = connect::join(home, &config.connect, options.join.as_deref());
        let joined =
            runtime.block_on(async { tokio::time::timeout(JOIN_LIMIT, join).await }).map_err(|_| {
                anyhow!(
                    "the coordinator has not answered in {} s, so no service was installed\n  \
                 Check that it runs and can be reached from here, then run the same command again.",
                    JOIN_LIMIT.as_secs()
                )
            })?;
        match joined? {
            Some(name) => eprintln!("This executor is enrolled as {name:?}."),
            None if config.connect.pool_secret.is_some() => {}
            None => eprintln!("This executor has not joined a coordinator yet. `--join INVITE` does that."),
        }

        let mut wanted = Wanted::default();
        wanted.add_named_in(source.file());
        wanted.add(environment::inherited(&config.shell, environment::own_variables()).into_keys());
        Ok(wanted)
    }

    fn is_ready(&self, home: &Path, pid: u32) -> bool {
        let lock = home.join("executor.lock");
        let written = lock.metadata().and_then(|lock| lock.modified());
        fs::read_to_string(&lock).is_ok_and(|holder| holder.trim() == pid.to_string())
            && written.is_ok_and(|at| at.elapsed().unwrap_or(SETTLED) >= SETTLED)
    }
}
