use std::{
    fs,
    io::{Seek, SeekFrom, Write},
};

use serde_json::{Value, json};

use crate::files::{FilesConfig, fixture::Fixture};

fn tight() -> Fixture {
    Fixture::with(FilesConfig { max_read_bytes: 16, max_edit_bytes: 16, ..FilesConfig::default() })
}

#[test]
fn every_described_tool_is_implemented() {
    assert!(longarm_toolspec::files::TOOLS.iter().all(|tool| super::find(tool.spec.name).is_some()));
}

#[tokio::test]
async fn reading_takes_a_range_and_says_how_to_go_on() {
    let fixture = tight();
    fixture.put("f", "one\ntwo\nthree\nfour\nfive");
    assert_eq!(
        fixture.ok("read_file", json!({"path": "f", "start_line": 2, "end_line": 3})).await,
        "two\nthree\n"
    );
    assert_eq!(fixture.ok("read_file", json!({"path": "f", "start_line": 5})).await, "five");
    let first = fixture.ok("read_file", json!({"path": "f"})).await;
    assert!(first.starts_with("one\ntwo\nthree\n[Stopped before line 4 by files.max_read_bytes"), "{first}");
    fixture.refused("read_file", json!({"path": "f", "start_line": 6}), "has only 5 lines").await;
    fixture
        .refused("str_replace", json!({"path": "f", "old_str": "o", "new_str": ""}), "files.max_edit_bytes")
        .await;

    fixture.put("wide", "ééé");
    assert!(
        fixture
            .ok("read_file", json!({"path": "wide", "max_bytes": 3}))
            .await
            .starts_with("é\n[Cut inside line 1")
    );
}

#[tokio::test]
async fn other_encodings_are_read_searched_and_kept_by_every_write() {
    let fixture = Fixture::new();
    let utf16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    fixture.put("f", utf16("Zoë\r\nÅsa\r\n"));
    assert_eq!(fixture.ok("read_file", json!({"path": "f"})).await, "Zoë\r\nÅsa\r\n");
    assert_eq!(fixture.ok("tail_file", json!({"path": "f", "lines": 1})).await, "Åsa\r\n");
    assert_eq!(fixture.ok("search_files", json!({"pattern": "*", "content": "sa$"})).await, "f:2:Åsa\n");
    fixture.ok("write_file", json!({"path": "f", "content": "a\n"})).await;
    fixture.ok("append_file", json!({"path": "f", "content": "b\n"})).await;
    fixture.ok("apply_patch", json!({"path": "f", "unified_diff": "@@\n b\n+c\n"})).await;
    assert_eq!(fs::read(fixture.root.join("f")).unwrap(), utf16("a\r\nb\r\nc\r\n"));

    fixture.put("latin", b"caf\xE9\n");
    assert_eq!(fixture.ok("read_file", json!({"path": "latin"})).await, "café\n");
    fixture
        .refused("str_replace", json!({"path": "latin", "old_str": "é", "new_str": "→"}), "has no '→'")
        .await;
}

#[tokio::test]
async fn what_is_not_text_gets_a_message() {
    let fixture = Fixture::new();
    fixture.put("binary", b"\x7FELF\0\0\x01");
    fixture.put("folder/readme.md", "");
    rustix::fs::mkfifoat(rustix::fs::CWD, fixture.root.join("fifo"), 0o600.into()).unwrap();
    for tool in ["read_file", "tail_file"] {
        fixture.refused(tool, json!({"path": "binary"}), "binary file").await;
        fixture.refused(tool, json!({"path": "fifo"}), "a FIFO").await;
        fixture.refused(tool, json!({"path": "folder"}), "a folder").await;
    }
    fixture.refused("write_file", json!({"path": "fifo", "content": ""}), "a FIFO").await;
    fixture.refused("append_file", json!({"path": "fifo", "content": ""}), "a FIFO").await;
    fixture.refused("view_image", json!({"path": "binary"}), "not a PNG").await;
    fixture.refused("read_pdf", json!({"path": "binary"}), "not a PDF").await;
    fixture.refused("read_file", json!({"path": "folder/README.md"}), "Did you mean folder/readme.md?").await;
    assert!(
        fixture.ok("search_files", json!({"pattern": "*", "content": "ELF"})).await.contains("No matches")
    );
}

#[tokio::test]
async fn a_five_gigabyte_log_is_tailed_without_reading_it() {
    let fixture = Fixture::new();
    let mut log = fs::File::create(fixture.root.join("log")).unwrap();
    log.seek(SeekFrom::Start(5 << 30)).unwrap();
    log.write_all(b"one\ntwo\nthree\n").unwrap();
    assert_eq!(fixture.ok("tail_file", json!({"path": "log", "lines": 2})).await, "two\nthree\n");
    assert!(fixture.ok("check_file_modified", json!({"path": "log"})).await.contains("5368709134 bytes"));
}

#[tokio::test]
async fn an_edit_keeps_the_mode_and_both_kinds_of_link() {
    let fixture = Fixture::new();
    for path in ["script", "shared"] {
        fixture.put(path, "echo 100\n");
        fixture.chmod(path, 0o750);
    }
    fixture.link("link", "script");
    fs::hard_link(fixture.root.join("shared"), fixture.root.join("twin")).unwrap();
    for path in ["link", "shared"] {
        fixture.ok("str_replace", json!({"path": path, "old_str": "100", "new_str": "2"})).await;
    }
    assert_eq!(
        fixture.tree().into_values().collect::<Vec<_>>(),
        ["-> script", "*echo 2\n", "*echo 2\n", "*echo 2\n"]
    );
    assert_eq!((fixture.mode("script"), fixture.mode("twin")), (0o750, 0o750));
}

#[tokio::test]
async fn edits_of_one_file_at_once_all_land() {
    let fixture = Fixture::new();
    fixture.put("f", (0..12).map(|n| format!("<{n}>")).collect::<String>());
    let edit =
        |n| fixture.ok("str_replace", json!({"path": "f", "old_str": format!("<{n}>"), "new_str": "."}));
    futures_util::future::join_all((0..12).map(edit)).await;
    assert_eq!(fixture.get("f"), ".".repeat(12));
}

#[tokio::test]
async fn a_persons_change_is_not_overwritten_until_it_has_been_read() {
    let mut fixture = Fixture::new();
    let overwrite = || json!({"path": "d/f", "content": "mine"});
    fixture.ok("write_file", overwrite()).await;
    fixture.put("d/f", "hers");
    fixture.restart();
    fixture.refused("write_file", overwrite(), "changed since you last read it").await;
    fixture.refused("workspace_delete", json!({"path": "d/f"}), "changed since").await;
    fixture.ok("str_replace", json!({"path": "d/f", "old_str": "s", "new_str": "s!"})).await;
    fixture.refused("write_file", overwrite(), "changed since").await;

    fixture.ok("read_file", json!({"path": "d/f"})).await;
    fixture.put("d/f", "hers!");
    fixture.ok("append_file", json!({"path": "d/f", "content": "?"})).await;
    fixture.ok("write_file", overwrite()).await;
}

#[tokio::test]
async fn a_read_only_workspace_takes_no_change() {
    let mut fixture = Fixture::new();
    fixture.put("f", "a\n");
    fixture.access.read_only = true;
    for (tool, arguments) in [
        ("write_file", json!({"path": "d/g", "content": ""})),
        ("append_file", json!({"path": "f", "content": "b"})),
        ("str_replace", json!({"path": "f", "old_str": "a", "new_str": "b"})),
        ("apply_patch", json!({"path": "f", "unified_diff": "@@\n-a\n"})),
        ("workspace_delete", json!({"path": "f"})),
        ("workspace_move", json!({"from_path": "f", "to_path": "g"})),
    ] {
        fixture.refused(tool, arguments, "read-only").await;
    }
    assert_eq!(fixture.tree(), [("f".into(), "a\n".into())].into());
}

#[tokio::test]
async fn a_patch_renames_with_the_mode_and_may_name_a_file_twice() {
    let fixture = Fixture::new();
    fixture.put("old", "a\nb\n");
    fixture.chmod("old", 0o700);
    let diff = "diff --git a/old b/d/new\nrename from old\nrename to d/new\n--- a/old\n+++ b/d/new\n@@\n-a\n+A\n\
                --- a/d/new\n+++ b/d/new\n@@\n-b\n+B\n";
    let text = fixture.ok("apply_patch", json!({"unified_diff": diff})).await;
    assert_eq!(text, "renamed old to d/new (+1 -1)\nchanged d/new (+1 -1)");
    assert_eq!(fixture.tree(), [("d".into(), "/".into()), ("d/new".into(), "*A\nB\n".into())].into());

    for (diff, reason) in [
        ("--- /dev/null\n+++ b/d/new\n@@\n+x\n", "already exists"),
        ("--- a/d/new\n+++ /dev/null\n@@\n-A\n", "more lines"),
        ("--- /dev/null\n+++ b/../out\n@@\n+x\n", "outside"),
        ("@@\n-A\n", "names no file"),
    ] {
        fixture.refused("apply_patch", json!({"unified_diff": diff}), reason).await;
    }
}

#[tokio::test]
async fn lines_for_the_middle_of_a_mistyped_file_do_not_create_it() {
    let fixture = Fixture::new();
    let diff = |range| json!({"unified_diff": format!("--- a/f\n+++ b/f\n@@ {range} @@\n+a\n")});
    fixture.refused("apply_patch", diff("-5,0 +6"), "does not exist").await;
    assert_eq!(fixture.ok("apply_patch", diff("-0,0 +1")).await, "created f (+1 -0)");
}

#[tokio::test]
async fn pages_of_a_listing_add_up_to_the_whole() {
    let fixture = Fixture::new();
    for path in ["a/b/c", "a/d", "a.txt", "target/x", "z"] {
        fixture.put(path, "");
    }
    fixture.put(".gitignore", "target/");
    let (mut paths, mut cursor) = (Vec::new(), Value::Null);
    loop {
        let page =
            fixture.call("list_directory", json!({"recursive": true, "limit": 2, "cursor": cursor})).await;
        let page: Value = serde_json::from_str(&page.data_json).unwrap();
        paths.extend(page["entries"].as_array().unwrap().iter().map(|entry| entry["path"].clone()));
        cursor = page["next_cursor"].clone();
        if cursor.is_null() {
            break;
        }
    }
    assert_eq!(paths, [".gitignore", "a", "a/b", "a/b/c", "a/d", "a.txt", "target", "z"]);
    assert_eq!(fixture.ok("list_directory", json!({"path": "a"})).await, "b/\nd (0 B)\n");
}

#[tokio::test]
async fn search_follows_ignore_files_at_every_level() {
    let fixture = Fixture::new();
    fixture.put(".gitignore", "*.log\n/src/gen/\n");
    fixture.put("src/.gitignore", "!keep.log\n");
    for path in ["a.rs", "a.log", "src/b.rs", "src/b.log", "src/keep.log", "src/gen/c.rs", ".git/d.rs"] {
        fixture.put(path, "x\nneedle\n");
    }
    assert_eq!(fixture.ok("search_files", json!({"pattern": "*.rs"})).await, "a.rs\nsrc/b.rs\n");
    let found =
        fixture.ok("search_files", json!({"pattern": "*", "directory": "src", "content": "ne+dle"})).await;
    assert_eq!(found, "src/b.rs:2:needle\nsrc/keep.log:2:needle\n");
    fixture.refused("search_files", json!({"pattern": "*", "content": "("}), "regular expression").await;
}

#[tokio::test]
async fn moving_and_deleting_need_a_flag_to_destroy_more() {
    let fixture = Fixture::new();
    fixture.put("d/f", "1");
    fixture.put("g", "2");
    fixture.link("link", "d");
    fixture.refused("workspace_delete", json!({"path": "d"}), "recursive").await;
    fixture.refused("workspace_delete", json!({"path": ".", "recursive": true}), "workspace itself").await;
    fixture.refused("workspace_move", json!({"from_path": "g", "to_path": "d/f"}), "overwrite").await;
    fixture.refused("workspace_move", json!({"from_path": "d", "to_path": "d/e/f"}), "itself").await;
    fixture.ok("workspace_delete", json!({"path": "link/", "recursive": true})).await;
    fixture.ok("workspace_move", json!({"from_path": "d/f", "to_path": "g", "overwrite": true})).await;
    fixture.ok("workspace_delete", json!({"path": "d"})).await;
    assert_eq!(fixture.tree(), [("g".into(), "1".into())].into());
}

#[tokio::test]
async fn an_image_is_typed_by_its_content() {
    let fixture = Fixture::new();
    fixture.put("wrong.png", b"GIF89a\x01\0\x01\0");
    let result = fixture.call("view_image", json!({"path": "wrong.png"})).await;
    assert_eq!(result.images[0].media_type, "image/gif");
}
