//! The command line of `service`.

use clap::{Args, Subcommand};

use crate::manager::Manager;

#[derive(Args)]
pub struct ServiceArgs<Options: Args> {
    #[command(subcommand)]
    pub(crate) action: Action<Options>,
    /// The account that a system service runs as, and whose home it uses. Only root may name another
    #[arg(long, global = true, value_name = "ACCOUNT")]
    pub(crate) user: Option<String>,
}

#[derive(Subcommand)]
pub(crate) enum Action<Options: Args> {
    /// Write a systemd unit or launchd job, enable it and start it. Run it again to change the service
    ///
    /// A user gets a user service, and root a system service. The unit holds the home folder and this shell's
    /// PATH. The variables that longarm reads, such as API keys, are saved in the private file service.env in
    /// the home folder.
    Install(Install<Options>),
    /// Stop the service and remove its unit. The home folder stays
    Uninstall,
    /// Show whether the service is installed and running. Exits 1 unless it runs
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Start the service
    Start,
    /// Stop the service until the next start or boot. Running commands go on
    Stop,
    /// Stop the service and start it again. Running commands go on
    Restart,
    /// What the unit runs: a subcommand, with the variables in service.env
    #[command(hide = true)]
    Exec {
        #[arg(required = true, trailing_var_arg = true)]
        words: Vec<String>,
    },
}

#[derive(Args)]
pub(crate) struct Install<Options: Args> {
    #[command(flatten)]
    pub options: Options,
    /// Also save this variable of this shell for the service. May be repeated
    #[arg(long, value_name = "NAME")]
    pub env: Vec<String>,
    /// Write the files, but neither enable nor start the service
    #[arg(long)]
    pub write_only: bool,
    /// Print the unit for this system's manager, or for the one named, and change nothing
    #[arg(long, value_name = "MANAGER", conflicts_with_all = ["env", "write_only"])]
    pub print: Option<Option<Manager>>,
    /// The part that root runs as the service's account
    #[arg(long, hide = true)]
    pub prepare_only: bool,
}
