//! The readers, on the system tests' samples and on smaller ones.

mod accounting;
mod folders;

use std::{fs, path::Path};

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::{Destination, ImportError, Kind, LocalWorkspace, Plan};

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn read_for(path: &Path, workspace: LocalWorkspace) -> Result<Plan, ImportError> {
    let skills = longarm_tools::SkillsConfig::default();
    crate::read(path, &Destination { variable: &|_| None, workspace, skills, max_item_bytes: 100 })
}

fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let file = folder.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
    folder
}

/// The plan for a file whose name says nothing.
fn plan_of(text: &str) -> Result<Plan, ImportError> {
    read_for(&folder(&[("settings", text)]).path().join("settings"), LocalWorkspace::Open)
}

fn setting<'a>(plan: &'a Plan, name: &str) -> &'a Value {
    plan.settings.iter().find(|it| it.name() == name).map_or(&Value::Null, |it| &it.value)
}

/// Why the key or file whose name ends so is left behind.
fn reason<'a>(plan: &'a Plan, ending: &str) -> &'a str {
    let left = plan.left.iter().find(|left| left.from.to_string().ends_with(ending));
    &left.unwrap_or_else(|| panic!("{ending} is not among {:#?}", plan.left)).reason
}

#[test]
fn a_fragment_from_each_programs_manual_is_told_by_its_keys() {
    for (text, kind) in [
        ("tools:\n  shell: {enabled: true, timeout: 30}", Kind::Bumblebee),
        ("mcp_servers:\n  a: {command: npx}", Kind::Bumblebee),
        (r#"{"tools": {"shell": {"mode": "allowlist"}}}"#, Kind::BabyClaw),
        (r#"{"tools": {"webSearch": {"braveApiKey": "k"}}}"#, Kind::BabyClaw),
        ("tools:\n  - use: src.community.tavily:web_search", Kind::DeerFlow),
        ("subagents:\n  enabled: true", Kind::DeerFlow),
        (r#"{"mcpServers": {}, "skills": {}}"#, Kind::DeerFlowExtensions),
        (r#"{"servers": {"a": {"url": "https://a"}}}"#, Kind::Mcp),
    ] {
        assert_eq!(plan_of(text).unwrap().sources[0].kind, kind, "{text}");
    }
    for text in ["", "[1]", "name: a-package", "listen: {}\nmcp_servers: {}"] {
        assert!(matches!(plan_of(text), Err(ImportError::UnknownFile(_))), "{text}");
    }
}

#[test]
fn what_lets_more_run_comes_with_a_warning() {
    for text in [
        r#"{"tools": {"shell": {"mode": "full-access"}}}"#,
        r#"{"tools": {"shell": {"mode": "FULL_ACCESS"}}}"#,
        r#"{"tools": {"shell": {"allowedCommands": ["docker"]}}}"#,
        r#"{"tools": {"enableBrowserTools": true}}"#,
        r#"{"telegram": {"botToken": "1:a"}}"#,
        "autonomy: {enabled: true}",
        "mcpServers: {a: {command: npx}}",
        "tools: [{use: 'mine:tool'}]",
    ] {
        let plan = plan_of(text).unwrap();
        assert!(!plan.settings.is_empty() && plan.settings.iter().all(|it| it.warning.is_some()), "{text}");
    }
}

#[test]
fn a_limit_is_kept_or_its_loss_is_told() {
    let plan =
        plan_of(r#"{"tools": {"enableGenericTools": false, "shell": {"allowedCommands": []}}}"#).unwrap();
    assert_eq!(setting(&plan, "agents.default.minimal"), &json!(true));
    assert_eq!(setting(&plan, "local_executor.shell.allow"), &json!([]));

    let plan = plan_of("autonomy: {enabled: true, allow_tool_calls_on_wake: false}").unwrap();
    assert!(plan.settings.is_empty() && reason(&plan, "autonomy.enabled").contains("has tools"));
    let plan = plan_of("mcp_servers: {a: {command: npx, enabled: never}}").unwrap();
    assert!(plan.settings.is_empty() && reason(&plan, "a.enabled").contains("true or false"));
    let plan = plan_of("subagents: {custom_agents: {a: {tools: [levitate], skills: []}}}").unwrap();
    assert_eq!(setting(&plan, "agents.a"), &json!({"groups": []}));
    assert!(plan.warnings.iter().any(|warning| warning.contains("not held to its `skills`")));
}

#[test]
fn a_token_where_a_name_belongs_is_not_shown() {
    let text = "presence: {platforms: [{type: telegram, token_env: '1:hunter2'}]}\nollama: {key:hunter2}";
    let plan = plan_of(text).unwrap();
    assert!(plan.settings.is_empty() && !json!(plan.left).to_string().contains("hunter2"));
    assert_eq!(reason(&plan, "token_env"), "it is not a variable's name");
}
