//! Every key of a source is carried over or listed, however the source is changed.

use proptest::prelude::*;

use super::*;
use crate::{Origin, document::Document, find};

const SAMPLES: [&str; 6] = [
    "bumblebee-default.yaml",
    "bumblebee-entity.yaml",
    "babyclaw.json",
    "deerflow.yaml",
    "extensions_config.json",
    "mcp.json",
];
const PLANTED: &str = "hunter2planted";

fn sample(name: &str) -> Value {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/system/import/fixtures");
    find::parse(&folder.join(name), u64::from(u32::MAX)).unwrap()
}

/// The path of every key and item, and whether it has none below it.
fn places(value: &Value) -> Vec<(Vec<String>, bool)> {
    let document = Document::new("".into(), Kind::Mcp, value.clone());
    let (mut places, mut pending) = (Vec::new(), document.root().children());
    while let Some(key) = pending.pop() {
        places.push((key.origin().path, key.children().is_empty()));
        pending.extend(key.children());
    }
    places
}

fn at<'a>(value: &'a mut Value, path: &[String]) -> &'a mut Value {
    path.iter().fold(value, |value, step| match step.strip_prefix('[') {
        Some(index) => &mut value[index.trim_end_matches(']').parse::<usize>().unwrap()],
        None => &mut value[step],
    })
}

fn covers<'a>(origins: impl IntoIterator<Item = &'a Origin>, path: &[String]) -> bool {
    origins.into_iter().any(|from| !from.path.is_empty() && path.starts_with(&from.path))
}

fn is_listed(plan: &Plan, path: &[String]) -> bool {
    covers(plan.left.iter().map(|left| &left.from), path)
}

/// A reader could cite a block and take only part of it, which planting a key inside would show.
#[test]
fn a_key_that_is_planted_anywhere_reaches_the_plan_or_is_listed() {
    for name in SAMPLES {
        let whole = sample(name);
        for (mut path, _) in places(&whole).into_iter().chain([(Vec::new(), false)]) {
            let mut changed = whole.clone();
            let Some(block) = at(&mut changed, &path).as_object_mut() else { continue };
            block.insert("novel".into(), PLANTED.into());
            path.push("novel".into());
            let plan = plan_of(&changed.to_string()).unwrap();
            let is_carried = plan.settings.iter().any(|setting| setting.value.to_string().contains(PLANTED));
            assert!(is_carried != is_listed(&plan, &path), "{name}: {path:?}");
        }
    }
}

fn oddities() -> impl Strategy<Value = Value> {
    let all = json!([null, "", true, false, 0, -1, 1e30, PLANTED, "$NAME", "${", [], [[]], [PLANTED], {}, {"a": {}}]);
    prop::sample::select(all.as_array().unwrap().clone())
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn every_key_is_cited_or_listed_and_no_reason_shows_a_value(
        name in prop::sample::select(SAMPLES.to_vec()),
        changes in prop::collection::vec((any::<prop::sample::Index>(), oddities()), 0..5),
    ) {
        let mut source = sample(name);
        for (index, oddity) in changes {
            let (path, _) = index.get(&places(&source)).clone();
            *at(&mut source, &path) = oddity;
        }
        let plan = match plan_of(&source.to_string()) {
            Err(ImportError::UnknownFile(_)) => return Ok(()),
            read => read.unwrap(),
        };
        for (path, _) in places(&source).iter().filter(|(_, is_leaf)| *is_leaf) {
            prop_assert!(covers(plan.cited(), path) || is_listed(&plan, path), "{path:?} of {source}");
        }
        prop_assert!(plan.left.iter().all(|left| !left.reason.is_empty() && !left.reason.contains("hunter2")));
        prop_assert!(plan.settings.iter().all(|setting| setting.name().starts_with("agents") || !setting.from.is_empty()));
    }
}
