use std::fs;

use super::{transaction::Transaction, *};
use crate::files::fixture::Fixture;

fn populated() -> Fixture {
    let fixture = Fixture::new();
    for path in ["edited", "deleted", "linked"] {
        fixture.put(path, "old");
    }
    fs::hard_link(fixture.root.join("linked"), fixture.root.join("twin")).unwrap();
    fixture
}

fn changes(fixture: &Fixture, paths: &[&str]) -> Vec<Change> {
    let change = |path: &&str| {
        let place = fixture.workspace().locate(path).unwrap();
        let mut change = Change::write(place.clone(), place.metadata().unwrap(), "newer".into());
        change.after.take_if(|_| *path == "deleted");
        change
    };
    paths.iter().map(change).collect()
}

/// Runs a change until its `step`th point, and leaves it there. Says whether that point came.
fn crash_at(fixture: &Fixture, paths: &[&str], mut step: usize) -> bool {
    let journals = &fixture.files.0.journals;
    let mut transaction =
        Transaction::begin(journals, &fixture.workspace(), changes(fixture, paths)).unwrap();
    let outcome = transaction.run(&mut || {
        step = step.checked_sub(1).ok_or(FileError::Invalid("crash".into()))?;
        Ok(())
    });
    outcome.is_err()
}

#[test]
fn a_crash_at_any_point_leaves_every_file_old_or_every_file_new() {
    for paths in
        [&["edited", "a/b/created", "deleted", "linked"][..], &["edited"], &["a/created"], &["deleted"]]
    {
        let fixture = populated();
        let old = fixture.tree();
        fixture.files.0.journals.commit(&fixture.workspace(), changes(&fixture, paths)).unwrap();
        let new = fixture.tree();
        assert_ne!(old, new);

        let mut outcomes = Vec::new();
        for step in 0.. {
            let mut fixture = populated();
            let crashed = crash_at(&fixture, paths, step);
            fixture.restart();
            let found = fixture.tree();
            assert!(found == old || found == new, "{paths:?} at step {step}: {found:?}");
            assert_eq!(fs::read_dir(fixture.base.path().join("state/edits")).unwrap().count(), 0);
            outcomes.push(found == new);
            if !crashed {
                break;
            }
        }
        assert!(outcomes.is_sorted() && !outcomes[0] && outcomes[outcomes.len() - 1], "{outcomes:?}");
    }
}

#[test]
fn recovery_keeps_an_edit_made_after_the_crash() {
    let mut fixture = populated();
    assert!(crash_at(&fixture, &["edited", "created", "deleted"], 8));
    assert_eq!((fixture.get("edited"), fixture.get("created")), ("newer".into(), "newer".into()));
    fixture.put("edited", "by hand");
    fixture.restart();
    assert_eq!(fixture.get("edited"), "by hand");
    assert_eq!(fixture.tree().into_keys().collect::<Vec<_>>(), ["deleted", "edited", "linked", "twin"]);
}

#[test]
fn a_file_that_changes_during_an_edit_stops_all_of_it() {
    let fixture = populated();
    let changes = changes(&fixture, &["new/created", "edited"]);
    fixture.put("edited", "by hand");
    let before = fixture.tree();
    let error = fixture.files.0.journals.commit(&fixture.workspace(), changes).unwrap_err();
    assert!(matches!(error, FileError::ChangedMeanwhile(_)));
    assert_eq!(fixture.tree(), before);
}
