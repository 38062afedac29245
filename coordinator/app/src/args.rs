//! The command line. Each command's own options are beside its code, in `commands`.

use clap::{Parser, Subcommand};

use crate::{commands, server};

const EXAMPLES: &str = "\
Examples:
  longarm init
  longarm ask 'why does the test in this folder fail?'
  longarm ask '!uname -a'
  longarm executors invite home
  longarm exec --on home -- df -h

Environment:
  LONGARM_HOME   The folder that holds longarm.yaml and the database
  LONGARM_URL    A coordinator to use in place of that folder's, which starts on demand
  LONGARM_TOKEN  Its API token";

/// A self-hosted AI agent whose tools run on any number of other machines
#[derive(Parser)]
#[command(name = "longarm", version, max_term_width = 100, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Choose a model, check it, and save it in longarm.yaml
    Init,
    /// Bring over settings, skills and memory from Bumblebee, BabyClaw, DeerFlow or an .mcp.json
    Import(commands::import::Args),
    /// Give the agent one task, in the current folder
    Ask(commands::ask::Args),
    /// Hold a conversation with the agent
    Chat(commands::chat::Args),
    /// Run a command on an executor, streaming its output unchanged
    Exec(commands::exec::Args),
    /// Copy files to, from and between executors
    Cp(commands::cp::Args),
    /// Revert what a turn changed in its workspace
    Undo(commands::undo::Args),
    /// List, describe and call the agent's tools, and add your own
    #[command(alias = "tools")]
    Tool(commands::tool::Args),
    /// List, add and remove the machines that do the work
    Executors(commands::executors::Args),
    /// List, create and remove named agents
    Agents(commands::definitions::Args),
    /// List, create and remove projects
    Projects(commands::definitions::Args),
    /// List, add, install and remove skills
    #[command(alias = "skill")]
    Skills(commands::skills::Args),
    /// List and decide the calls that wait for approval
    Approvals(commands::approvals::Args),
    /// Search, read, correct, export and forget what the agent remembers
    Memory(commands::memory::Args),
    /// Preview a schedule, and look after automations and reminders
    #[command(alias = "automations")]
    Schedule(commands::schedule::Args),
    /// Show the chat bots, and the accounts and chats that they know
    Channels(commands::channels::Args),
    /// Print a one-time code that links a chat account
    Pair(commands::channels::PairArgs),
    /// Store values that commands can use without the model seeing them
    Secrets(commands::secrets::Args),
    /// List, add and remove users, and set their roles and grants
    Users(commands::users::Args),
    /// List, create and revoke API tokens
    Tokens(commands::tokens::Args),
    /// Show the tokens and money spent on models
    Usage(commands::usage::Args),
    /// Show who did what, and where
    Audit(commands::audit::Args),
    /// Serve MCP on standard input and output, or list and log in to MCP servers
    Mcp(commands::mcp::Args),
    /// Sign in to the web console
    Open(commands::open::Args),
    /// Write the database, settings, skills and keys to one file, whether or not the coordinator runs
    Backup(server::backup::take::Args),
    /// Fill an empty home or database from a backup
    Restore(server::backup::restore::Args),
    /// List, resume and cancel the turns that wait after a restore
    Held(commands::held::Args),
    /// Replace the certificate authority or the secret key
    Rotate(commands::rotate::Args),
    /// Start the coordinator in the background
    Up,
    /// Stop the coordinator and its embedded database
    Down,
    /// Run the coordinator in the foreground
    Serve(server::serve::Args),
    /// Install, remove and control the coordinator as a systemd or launchd service
    Service(server::service::Args),
    /// Have the running coordinator read longarm.yaml again, and say whether it took it
    Reload(Format),
    /// Check the settings, and print the ones in effect as JSON, with secrets hidden
    Config,
    /// Show whether the coordinator is running and ready
    Status(Format),
    /// Check the settings, database, model and executors
    Doctor(Format),
    /// Print a completion script for a shell
    Completions(commands::completions::Args),
}

#[derive(clap::Args)]
pub struct Format {
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

/// Wrong usage that the parser cannot see. Like the parser's errors, it exits with status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_commands_and_their_options_do_not_clash() {
        super::Cli::command().debug_assert();
    }
}
