use std::{
    fs,
    io::Read,
    sync::atomic::{AtomicBool, Ordering},
};

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::files::fixture::{Fixture, seeded, tree};

/// Files hold their own real path. Links lead in, out and round.
fn maze() -> Fixture {
    let mut fixture = Fixture::new();
    for path in ["f", "d/f", "d/d/f", "secret/f", "../out/f"] {
        fixture.put(path, path);
    }
    fixture.link("in", "d/d");
    fixture.link("d/up", "..");
    fixture.link("d/d/abs", fixture.root.join("d"));
    fixture.link("out", "../out");
    fixture.link("d/out", fixture.root.join("../out/f"));
    fixture.link("d/secret", "../secret");
    fixture.link("loop", "loop");
    fixture.link("gone", "../out/new");
    fixture.access.hidden = Hidden::of([fixture.root.join("secret")]);
    fixture
}

fn read(workspace: &Workspace, path: &str) -> Result<String> {
    let mut text = String::new();
    workspace.locate(path)?.open()?.0.read_to_string(&mut text).unwrap();
    Ok(text)
}

#[test]
fn every_spelling_of_a_path_inside_is_accepted() {
    let fixture = maze();
    let absolute = format!("{}/d/f", fixture.root.display());
    for path in
        ["d/f", "./d//f", "in/../f", "d/up/d/f", "in/abs/f", &absolute, "/mnt/user-data/workspace/d/f"]
    {
        assert_eq!(read(&fixture.workspace(), path).unwrap(), "d/f", "{path}");
    }
    for (given, meant) in
        [("/mnt/user-data/outputs/a", "outputs/a"), ("/mnt/skills/a", "skills/a"), ("", ".")]
    {
        assert_eq!(fixture.workspace().locate(given).unwrap().path(), Path::new(meant));
    }
    assert_eq!(fixture.workspace().folder("in").unwrap(), fixture.root.join("d/d"));
}

#[test]
fn paths_that_lead_out_are_refused() {
    let fixture = maze();
    let absolute = format!("{}/../out/f", fixture.root.display());
    let lookalike = format!("{}2/f", fixture.root.display());
    for path in [
        "..",
        "../out/f",
        "new/../../out/f",
        "out/f",
        "d/out",
        "gone",
        &absolute,
        &lookalike,
        "/mnt/user-data/../x",
    ] {
        assert!(matches!(fixture.workspace().locate(path), Err(FileError::Outside { .. })), "{path}");
    }
    assert!(read(&fixture.workspace(), "loop").unwrap_err().to_string().contains("loop"));
}

#[tokio::test]
async fn hidden_paths_cannot_be_read_listed_searched_or_uncovered() {
    let mut fixture = maze();
    for path in ["secret/f", "d/secret/f", "secret/new"] {
        fixture.refused("read_file", json!({"path": path}), "hidden").await;
        fixture.refused("write_file", json!({"path": path, "content": ""}), "hidden").await;
    }
    assert!(!fixture.ok("list_directory", json!({"recursive": true})).await.contains("secret/"));
    assert!(
        fixture.ok("search_files", json!({"pattern": "*", "content": "secret"})).await.contains("No matches")
    );

    fixture.access.hidden = Hidden::of([fixture.root.join("d/d")]);
    fixture.refused("workspace_move", json!({"from_path": "d", "to_path": "e"}), "protects").await;
    fixture.refused("workspace_delete", json!({"path": "d", "recursive": true}), "protects").await;
}

#[test]
fn swapping_a_folder_for_a_link_never_lets_a_read_out() {
    let fixture = maze();
    let (folder, link, swapped) = (fixture.root.join("d"), fixture.root.join("out"), fixture.root.join("x"));
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                for path in [&folder, &link] {
                    fs::rename(path, &swapped).unwrap();
                    fs::rename(&swapped, path).unwrap();
                }
            }
        });
        let workspace = fixture.workspace();
        let reads: Vec<_> = (0..3000).filter_map(|_| read(&workspace, "x/f").ok()).collect();
        done.store(true, Ordering::Relaxed);
        assert!(reads.iter().all(|text| text == "d/f"));
    });
}

fn any_path() -> impl Strategy<Value = String> {
    let name = prop::sample::select(vec![
        "d", "d", "f", "..", ".", "in", "up", "abs", "out", "secret", "loop", "gone", "new",
    ]);
    prop::collection::vec(name, 1..6).prop_map(|names| names.join("/"))
}

#[test]
fn a_path_that_is_accepted_means_what_it_means_to_the_kernel() {
    let fixture = maze();
    proptest!(seeded(3000), |(path in any_path())| {
        let kernel = fixture.root.join(&path).canonicalize();
        match (fixture.workspace().locate(&path), kernel) {
            (Ok(place), Ok(real)) => {
                prop_assert!(real.starts_with(&fixture.root) && !real.starts_with(fixture.root.join("secret")));
                prop_assert_eq!(place.absolute(), real);
            }
            (Err(error), Ok(_)) => {
                let is_confinement = matches!(error, FileError::Outside { .. } | FileError::Hidden(_));
                prop_assert!(is_confinement, "{}", error);
            }
            (_, Err(_)) => {}
        }
    });
}

#[test]
fn no_sequence_of_changes_touches_what_is_outside_or_hidden() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    proptest!(seeded(40), |(steps in prop::collection::vec((0..4, any_path(), any_path()), 12))| {
        let fixture = maze();
        let guarded = || (tree(&fixture.root.join("../out")), tree(&fixture.root.join("secret")), fs::read_dir(fixture.base.path()).unwrap().count());
        let before = guarded();
        for (tool, path, other) in steps {
            runtime.block_on(match tool {
                0 => fixture.call("write_file", json!({"path": path, "content": "x"})),
                1 => fixture.call("append_file", json!({"path": path, "content": "x"})),
                2 => fixture.call("workspace_delete", json!({"path": path, "recursive": true})),
                _ => fixture.call("workspace_move", json!({"from_path": path, "to_path": other, "overwrite": true})),
            });
        }
        prop_assert_eq!(guarded(), before);
    });
}
