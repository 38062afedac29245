//! `longarm-executor repoint`: gives an enrolled executor its coordinator's new address.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use longarm_link::{Address, certificate::COORDINATOR_NAME, dial::Dialer, tls};

use super::{ConnectError, identity::Identity};
use crate::config::ExecutorConfig;

#[derive(clap::Args)]
pub struct Args {
    /// HOST:PORT of the coordinator's `listen.executors`, or its https:// URL. They replace every known address
    #[arg(required = true, value_name = "HOST:PORT|URL")]
    addresses: Vec<Address>,
    /// Do not first check that this executor's coordinator answers there
    #[arg(long)]
    no_check: bool,
}

pub fn run(args: Args) -> Result<()> {
    let home = longarm_config::executor_home()?;
    let source = longarm_config::Source::executor(&home);
    let connect = source.load::<ExecutorConfig>()?.connect;
    ensure!(
        connect.listen.is_none(),
        "this executor waits to be dialled (`connect.listen`), so it needs no address\n  \
         The coordinator dials it from wherever it now runs."
    );
    ensure!(
        connect.addresses.is_empty(),
        "`connect.addresses` decides where this executor dials\n  Change it in {}, or remove it and run this again.",
        source.file().display()
    );
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(repoint(&home, args))
}

async fn repoint(home: &Path, Args { addresses, no_check }: Args) -> Result<()> {
    let identity = Identity::load(home).await?.ok_or(ConnectError::NeverJoined)?;
    if !no_check {
        let (client, dialer) =
            (tls::Client::enrolling(identity.authority, &identity.key)?, Dialer::from_environment());
        dialer.first_to_answer(&addresses, &client, COORDINATOR_NAME).await.map_err(|failures| {
            let advice = match failures.met_other_authority() {
                true => "A coordinator knows this executor only if it was restored from its own coordinator's backup.",
                false => "Start the coordinator there, or pass `--no-check`.",
            };
            anyhow!("nothing was changed, since this executor's coordinator did not answer ({failures})\n  {advice}")
        })?;
    }
    identity.leave_addresses(&addresses).await?;
    eprintln!(
        "{:?} dials {} from now on. If it is linked to the old coordinator, it moves when that one stops.",
        identity.name(),
        Vec::from_iter(addresses.iter().map(Address::to_string)).join(", ")
    );
    Ok(())
}
