use std::{fs, process::Command};

use longarm_proto::{FinishTurnRequest, UndoReply, UndoRequest, files_server::Files as _};
use proptest::prelude::*;
use serde_json::json;
use tonic::{Code, Request, Status};

use super::UndoConfig;
use crate::files::{
    FilesConfig,
    fixture::{Fixture, seeded},
};

fn bounded(undo: UndoConfig) -> Fixture {
    Fixture::with(FilesConfig { undo: UndoConfig { timeout: 60, ..undo }, ..FilesConfig::default() })
}

fn shell(fixture: &Fixture, script: &str) {
    Command::new("sh").args(["-c", script]).current_dir(&fixture.root).output().unwrap();
}

/// A turn that runs `script`. Returns its notice.
async fn turn(fixture: &mut Fixture, name: &str, script: &str) -> Option<String> {
    fixture.context.turn = name.into();
    let notice = fixture.files.before_change(fixture.workspace(), &fixture.context).await;
    shell(fixture, script);
    assert_eq!(fixture.files.before_change(fixture.workspace(), &fixture.context).await, None);
    fixture.service().finish_turn(Request::new(FinishTurnRequest { turn: name.into() })).await.unwrap();
    notice
}

async fn undo(fixture: &Fixture, turn: &str, dry_run: bool) -> Result<UndoReply, Status> {
    Ok(fixture.service().undo(Request::new(UndoRequest { turn: turn.into(), dry_run })).await?.into_inner())
}

fn paths(reply: &UndoReply) -> Vec<&str> {
    reply.changes.iter().map(|change| change.path.as_str()).collect()
}

#[tokio::test]
async fn undo_reverts_the_turn_and_keeps_later_work_elsewhere() {
    let mut fixture = bounded(UndoConfig::default());
    shell(&fixture, "mkdir d .git; echo 1 > d/gone; echo 1 > edited; echo 1 > other; chmod 600 d/gone");
    let mut expected = fixture.tree();
    turn(&mut fixture, "t", "rm -r d; echo 2 > edited; mkdir new; echo 2 > new/f; echo 2 > .git/HEAD").await;
    shell(&fixture, "echo 3 > other; echo 3 > new/mine");
    fixture.restart();

    let after = fixture.tree();
    let plan = undo(&fixture, "t", true).await.unwrap();
    assert_eq!((paths(&plan), plan.reverted), (vec!["d/", "d/gone", "edited", "new/f"], false));
    assert_eq!(fixture.tree(), after);

    assert!(undo(&fixture, "t", false).await.unwrap().reverted);
    let kept = [("other", "3\n"), ("new", "/"), ("new/mine", "3\n"), (".git/HEAD", "2\n")];
    expected.extend(kept.map(|(path, content)| (path.into(), content.into())));
    assert_eq!((fixture.tree(), fixture.mode("d/gone")), (expected, 0o600));
    assert_eq!(undo(&fixture, "t", false).await.unwrap().changes, []);
}

#[tokio::test]
async fn a_later_edit_of_a_changed_file_stops_all_of_it() {
    let mut fixture = bounded(UndoConfig::default());
    turn(&mut fixture, "first", "echo 1 > a; echo 1 > b").await;
    turn(&mut fixture, "second", "echo 2 > b").await;
    let before = fixture.tree();
    let reply = undo(&fixture, "first", false).await.unwrap();
    assert_eq!(reply.changes.iter().map(|change| change.conflict).collect::<Vec<_>>(), [false, true]);
    assert_eq!((reply.reverted, fixture.tree()), (false, before));

    for turn in ["second", "first"] {
        assert!(undo(&fixture, turn, false).await.unwrap().reverted);
    }
    assert_eq!(fixture.tree().len(), 0);
}

#[tokio::test]
async fn what_has_no_copy_is_named_and_never_deleted() {
    let mut fixture = bounded(UndoConfig { max_file_bytes: 20, ..UndoConfig::default() });
    shell(&fixture, "printf '.env\\nkey\\n' > .gitignore; echo 1 > .env; echo 1 > key; seq 99 > huge");
    turn(&mut fixture, "t", "rm .gitignore; mv key moved; echo 1 >> huge").await;
    let reply = undo(&fixture, "t", false).await.unwrap();
    assert_eq!(paths(&reply), [".gitignore"]);
    assert_eq!(reply.not_covered, ["huge", "key", "moved"]);
    assert_eq!(fixture.tree().into_keys().collect::<Vec<_>>(), [".env", ".gitignore", "huge", "moved"]);
}

#[tokio::test]
async fn a_file_that_the_turn_changed_and_began_to_ignore_comes_back() {
    let mut fixture = bounded(UndoConfig::default());
    shell(&fixture, "echo 1 > .env; echo 1 > same");
    let before = fixture.tree();
    turn(&mut fixture, "t", "echo 22 > .env; printf '.env\\nsame\\n' > .gitignore").await;
    let reply = undo(&fixture, "t", false).await.unwrap();
    assert_eq!((paths(&reply), reply.not_covered.len()), (vec![".env", ".gitignore"], 0));
    assert_eq!(fixture.tree(), before);
}

#[tokio::test]
async fn what_the_turn_moved_out_of_an_ignored_folder_is_not_deleted() {
    let mut fixture = bounded(UndoConfig::default());
    // The pause makes these older than the turn by more than a clock can lag.
    shell(&fixture, "echo data > .gitignore; mkdir -p data/d; touch data/only data/d/f plain; sleep 0.2");
    turn(&mut fixture, "t", "mv data/* .; mv plain renamed; cp -p only copy").await;
    let reply = undo(&fixture, "t", false).await.unwrap();
    assert_eq!(paths(&reply), ["copy", "plain", "renamed"]);
    assert_eq!(reply.not_covered, ["d", "data", "only"]);
    assert!(["only", "d/f"].iter().all(|kept| fixture.tree().contains_key(*kept)));
}

#[tokio::test]
async fn a_workspace_that_is_too_large_gets_a_notice_and_no_copies() {
    let mut fixture = bounded(UndoConfig { max_files: 2, ..UndoConfig::default() });
    shell(&fixture, "touch a b c");
    assert!(turn(&mut fixture, "t", "").await.unwrap().contains("files.undo.max_files (2)"));
    assert!(undo(&fixture, "t", true).await.unwrap_err().message().contains("too large"));
    assert_eq!(fs::read_dir(&fixture.files.0.snapshots.objects).unwrap().count(), 0);
}

#[tokio::test]
async fn reads_and_direct_calls_take_no_snapshot_and_an_unfinished_turn_is_not_undone() {
    let mut fixture = bounded(UndoConfig::default());
    fixture.ok("write_file", json!({"path": "f", "content": "1"})).await;
    fixture.context.turn = "t".into();
    fixture.ok("read_file", json!({"path": "f"})).await;
    assert_eq!(fs::read_dir(&fixture.files.0.snapshots.manifests).unwrap().count(), 0);
    assert_eq!(undo(&fixture, "t", true).await.unwrap_err().code(), Code::NotFound);
    fixture.ok("write_file", json!({"path": "f", "content": "2"})).await;
    assert!(undo(&fixture, "t", true).await.unwrap_err().message().contains("did not see it end"));
}

#[tokio::test]
async fn the_oldest_turns_make_way_within_the_disk_budget() {
    let mut fixture = bounded(UndoConfig { max_disk_bytes: 500_000, ..UndoConfig::default() });
    for number in 0..12 {
        let script = format!("yes {number} | head -c 100000 > f");
        assert_eq!(turn(&mut fixture, &number.to_string(), &script).await, None);
        let objects = fs::read_dir(&fixture.files.0.snapshots.objects).unwrap();
        assert!(objects.map(|object| object.unwrap().metadata().unwrap().len()).sum::<u64>() <= 500_000);
    }
    assert_eq!(undo(&fixture, "1", true).await.unwrap_err().code(), Code::NotFound);
    assert!(undo(&fixture, "11", false).await.unwrap().reverted);
    assert!(fixture.get("f").starts_with("10\n"));
}

#[tokio::test]
async fn a_turn_that_loses_its_snapshot_is_not_undone_by_half() {
    let mut fixture = bounded(UndoConfig::default());
    fixture.context.turn = "t".into();
    fixture.ok("write_file", json!({"path": "first", "content": ""})).await;
    fixture.files.0.snapshots.collect(0).unwrap();
    turn(&mut fixture, "t", "touch second").await;
    assert!(undo(&fixture, "t", false).await.unwrap_err().message().contains("made way"));
}

#[tokio::test]
async fn snapshots_expire() {
    let mut fixture = bounded(UndoConfig { retention: 0, ..UndoConfig::default() });
    turn(&mut fixture, "t", "echo 1 > f").await;
    fixture.files.sweep().await;
    assert_eq!(undo(&fixture, "t", true).await.unwrap_err().code(), Code::NotFound);
    assert_eq!(fs::read_dir(&fixture.files.0.snapshots.objects).unwrap().count(), 0);
}

fn any_script() -> impl Strategy<Value = String> {
    let path = || prop::sample::select(vec!["a", "b", "a/a", "a/b", "b/a", "a/a/a"]);
    let command = (0..7, path(), path()).prop_map(|(command, path, other)| match command {
        0 | 1 => format!("echo {other} >> {path}"),
        2 => format!("mkdir -p {path}"),
        3 => format!("rm -rf {path}"),
        4 => format!("mv {path} {other}"),
        5 => format!("ln -s {other} {path}"),
        _ => format!("chmod +x {path}"),
    });
    prop::collection::vec(command, 1..8).prop_map(|commands| commands.join("; "))
}

#[test]
fn any_turn_is_undone_exactly() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    proptest!(seeded(60), |(earlier in any_script(), script in any_script())| {
        let mut fixture = bounded(UndoConfig::default());
        shell(&fixture, &earlier);
        let before = fixture.tree();
        runtime.block_on(turn(&mut fixture, "t", &script));
        prop_assert!(runtime.block_on(undo(&fixture, "t", false)).unwrap().reverted);
        prop_assert_eq!(fixture.tree(), before);
    });
}
