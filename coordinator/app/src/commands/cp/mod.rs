//! `longarm cp`: copies files to, from and between executors.
//!
//! A file's checksum is worked out as it is read, follows its bytes, and is verified before the copy takes
//! the file's name. The partial copy is named after its source, so running the command again goes on where
//! it stopped.

mod local;
mod side;
mod transfer;

use anyhow::{Context, Result, ensure};
use longarm_api::wire::{EntryKind, FileQuery};
use longarm_store::ConversationId;
use longarm_toolspec::files::split_location;

use self::side::Side;
use crate::{args::Usage, client::Client, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A path here, or NAME:PATH on an executor. FOLDER/. is what that folder holds
    #[arg(value_name = "SRC")]
    source: String,
    /// A path here, or NAME:PATH on an executor. In a folder, the copy keeps its name
    #[arg(value_name = "DST")]
    destination: String,
    /// Copy a folder and all that it holds
    #[arg(long, short)]
    recursive: bool,
    /// SRC is the id of a file that the agent sent
    #[arg(long)]
    sent: bool,
    /// Use this conversation's workspace
    #[arg(long, value_name = "ID")]
    conversation: Option<ConversationId>,
}

pub async fn run(args: Args) -> Result<()> {
    let is_remote = |location| split_location(location).0.is_some();
    ensure!(
        args.sent || is_remote(&args.source) || is_remote(&args.destination),
        Usage("neither side is on an executor\n  Write one as NAME:PATH; `longarm executors list` shows the names.".into())
    );
    let client = Client::connect().await?;
    let shell_folder = client.shell()?.map(|shell| shell.folder);
    let side = |location: &str| match split_location(location) {
        (None, path) => Side::Local(path.into()),
        (executor, path) => Side::Remote(FileQuery {
            path: path.into(),
            executor: executor.map(str::to_owned),
            conversation: args.conversation,
            shell_folder: shell_folder.clone(),
            ..FileQuery::default()
        }),
    };
    let mut source = match args.sent {
        true => Side::Sent(
            args.source.parse().map_err(|_| Usage(format!("{:?} is not a sent file's id", args.source)))?,
        ),
        false => side(&args.source),
    };
    let mut destination = side(&args.destination);

    let (name, entries) = source.list(&client, args.recursive).await?;
    let top = entries.first().context("the coordinator listed nothing")?;
    ensure!(top.kind != EntryKind::Other, "{} is not a regular file or a folder", args.source);
    ensure!(
        args.recursive || top.kind == EntryKind::File,
        "{} is a folder\n  Add -r to copy all of it.",
        args.source
    );
    let is_folder = destination.is_folder(&client).await? || args.destination.ends_with('/');
    if is_folder && !(top.kind == EntryKind::Folder && args.source.ends_with("/.")) {
        destination = destination.join(&name)?;
    }
    for entry in &entries {
        let (from, to) = (source.join(&entry.path)?, destination.join(&entry.path)?);
        match (entry.kind, &to) {
            (EntryKind::File, _) => transfer::copy(&client, &from, &to, entry).await?,
            (EntryKind::Folder, Side::Local(folder)) => {
                std::fs::create_dir_all(folder).with_context(|| format!("cannot make {to}"))?;
            }
            (EntryKind::Folder, _) => {}
            (EntryKind::Other, _) => {
                terminal::note(format!("Left out {from}, which is a link or a special file."))
            }
        }
    }
    Ok(())
}
