//! The loader, from a file's bytes and some variables to settings or a message.

use std::{collections::BTreeMap, fs, net::SocketAddr, path::Path};

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{OrFalse, Secret, Source, reference};

#[derive(Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// Where to listen.
    listen: Option<SocketAddr>,
    api_key: Option<Secret>,
    local_executor: Option<OrFalse<Executor>>,
    shells: BTreeMap<String, Shell>,
}

#[derive(Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Executor {
    #[schemars(extend("format" = "path"))]
    workspace: Option<String>,
    labels: BTreeMap<String, String>,
    env: BTreeMap<String, serde_json::Value>,
    shell: Shell,
}

#[derive(Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Shell {
    /// What runs.
    mode: Mode,
    allow: Vec<String>,
    /// Seconds to wait.
    timeout: u32,
}

#[derive(Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Mode {
    /// Only the list.
    #[default]
    Allowlist,
    /// Anything.
    FullAccess,
}

fn load(bytes: impl AsRef<[u8]>, variables: &[(&str, &str)]) -> Result<Settings, String> {
    let source = Source::coordinator(Path::new("home")).with_environment(variables.iter().copied());
    source.interpret(bytes.as_ref()).map_err(|mistake| mistake.in_file(Path::new("f")).to_string())
}

fn executor(text: &str, variables: &[(&str, &str)]) -> Executor {
    match load(text, variables).unwrap().local_executor {
        Some(OrFalse::On(executor)) => executor,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
fn assert_refused(text: &str, variables: &[(&str, &str)], parts: &[&str]) {
    let message = load(text, variables).unwrap_err();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
    assert!(!message.contains("hunter2"), "{message}");
}

#[test]
fn a_file_loads_the_same_however_it_was_saved() {
    let text = "# café\nlocal_executor:\n  workspace: /é\n  shell:\n    allow: [ls, git]\n";
    let expected = load(text, &[]).unwrap();
    let marked = format!("\u{feff}{text}");
    let json = "{\n\t\"local_executor\":{\"workspace\":\"\\/\\u00e9\",\n\t\"shell\":{\"allow\":[\"ls\",\"git\"]}}\n}";
    let forms: [Vec<u8>; 8] = [
        marked.clone().into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        format!("---\n{text}...\n---\n").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [b"# caf\xe9\n", text.as_bytes()].concat(),
        json.into(),
    ];
    for form in forms {
        assert_eq!(load(&form, &[]).as_ref(), Ok(&expected), "{}", String::from_utf8_lossy(&form));
    }
}

#[test]
fn nothing_written_means_the_defaults() {
    for text in ["", "\n", "# only a comment", "---\n", "{}", "\u{feff}", "listen:\nshells:\n", "listen: ~"] {
        assert_eq!(load(text, &[]), Ok(Settings::default()), "{text:?}");
    }
}

#[test]
fn a_value_is_read_as_the_type_that_its_setting_has() {
    let text = "local_executor:\n  workspace: ~/code\n  labels: {version: 3.10, gpu: no, zone: 007}\n  \
                shell: {timeout: '1_000', allow: [true], mode: Full_Access}";
    let found = executor(text, &[("HOME", "/home/me")]);
    assert_eq!(found.workspace.unwrap(), "/home/me/code");
    assert_eq!(found.labels.into_values().collect::<Vec<_>>(), ["no", "3.10", "007"]);
    assert_eq!(found.shell, Shell { mode: Mode::FullAccess, allow: vec!["true".into()], timeout: 1000 });
}

#[test]
fn a_block_can_be_switched_off_from_the_file_or_the_environment() {
    assert_eq!(load("local_executor: false", &[]).unwrap().local_executor, Some(OrFalse::Off));
    let overridden = load("local_executor: {workspace: /a}", &[("LONGARM_LOCAL_EXECUTOR", "false")]);
    assert_eq!(overridden.unwrap().local_executor, Some(OrFalse::Off));
    assert_eq!(executor("local_executor: true", &[]), Executor::default());
}

#[test]
fn variables_override_single_keys_and_leave_the_rest() {
    let found = executor(
        "local_executor: {workspace: /a, labels: {OS: mac, arch: arm}, shell: {timeout: 5, allow: [x]}}",
        &[
            ("LONGARM_LOCAL_EXECUTOR__SHELL", "{mode: full-access, timeout: 7}"),
            ("LONGARM_LOCAL_EXECUTOR__SHELL__TIMEOUT", "9"),
            ("LONGARM_LOCAL_EXECUTOR__SHELL__ALLOW", "ls, git push"),
            ("LONGARM_LOCAL_EXECUTOR__LABELS", "pool=build"),
            ("LONGARM_LOCAL_EXECUTOR__LABELS__OS", "${linux}"),
            ("LONGARM_LOCAL_EXECUTOR__WORKSPACE", ""),
        ],
    );
    assert_eq!(found.workspace.unwrap(), "/a");
    assert_eq!(format!("{:?}", found.labels), r#"{"OS": "${linux}", "arch": "arm", "pool": "build"}"#);
    let allow = vec!["ls".into(), "git push".into()];
    assert_eq!(found.shell, Shell { mode: Mode::FullAccess, allow, timeout: 9 });
}

#[test]
fn free_form_values_keep_their_types_and_nulls_and_variables_keep_their_case() {
    let text = "local_executor: {env: {a: null, b: 0.5, c: '1', d: [true, x]}}";
    let found = executor(text, &[("LONGARM_LOCAL_EXECUTOR__ENV__JAVA_HOME", "/jdk")]);
    let expected = serde_json::json!({"JAVA_HOME": "/jdk", "a": null, "b": 0.5, "c": "1", "d": [true, "x"]});
    assert_eq!(serde_json::json!(found.env), expected);
}

#[test]
fn variables_that_are_not_settings_are_left_alone() {
    let others = [("LONGARM_TOKEN", "t"), ("LONGARM_PORT", "tcp://10.0.0.1:80"), ("LONGARM_", "x")];
    assert_eq!(load("", &others), Ok(Settings::default()));
}

#[test]
fn references_are_filled_in_after_parsing_so_a_value_cannot_add_keys() {
    let key = |text, value| load(text, &[("KEY", value)]).unwrap().api_key.map(|key| key.expose().to_owned());
    assert_eq!(key("api_key: ${KEY}", "a\nlisten: ${b}\n").unwrap(), "a\nlisten: ${b}");
    assert_eq!(key("api_key: $a-${KEY}-${NONE:-c}-$${KEY} # ${NONE}", "b").unwrap(), "$a-b-c-${KEY}");
    assert_eq!(key("api_key: ${NONE:-}", ""), None);
    assert_refused("\napi_key: ${NONE}", &[], &["line 2", "NONE is not set"]);
    assert_refused("api_key: ${hunter2", &[], &["$${"]);
}

#[test]
fn anchors_and_merge_keys_work() {
    let found = load("shells:\n  a: &a {timeout: 1, allow: [x]}\n  b: {<<: *a, timeout: 2}", &[]).unwrap();
    assert_eq!(found.shells["b"], Shell { timeout: 2, allow: vec!["x".into()], ..Shell::default() });
}

#[test]
fn an_unknown_key_names_its_line_and_the_nearest_known_one() {
    assert_refused("\nlistn: a", &[], &["f, line 2: unknown key `listn`", "nearest known key is `listen`"]);
    let nested = "local_executor:\r\n  shell:\r\n    alow: []";
    assert_refused(nested, &[], &["line 3", "`local_executor.shell.alow`", "is `allow`"]);
    assert_refused("workspace: /a", &[], &["`local_executor.workspace`, check the indentation"]);
    let variable = "LONGARM_LOCAL_EXECUTOR__WORKSPAC";
    assert_refused("", &[(variable, "/a")], &[variable, "is `workspace`"]);
}

#[test]
fn each_mistake_names_its_place_and_cause_and_never_the_value() {
    for (text, parts) in [
        (
            "shells: {a: {timeout: hunter2}}",
            ["`shells.a.timeout` must be a whole number", "Seconds to wait."],
        ),
        ("shells: {a: {timeout: -1}}", ["line 1", "0 or more"]),
        ("shells: {a: {mode: hunter2}}", ["line 1", "one of: allowlist, full-access"]),
        ("shells: {a: {allow: hunter2}}", ["line 1", "must be a list"]),
        ("local_executor: hunter2", ["line 1", "true or false"]),
        ("\n\nlisten: hunter2", ["line 3", "an IP address and a port"]),
        ("api_key: [hunter2]", ["`api_key` must be text", "quotes"]),
        ("{api_key:hunter2}", ["unknown key `api_key…`", "A space must follow"]),
        ("API_KEY=hunter2", ["line 1", "the settings must be a block"]),
        ("api_key: \"hunter2", ["line 1", "not valid YAML"]),
        ("api_key: !hunter2", ["line 1", "in quotes"]),
        ("api_key: “hunter2”", ["line 1", "straight quotes"]),
        ("{ api_key: ${KEY} }", ["line 1", "put a variable in quotes"]),
        ("api_key: a\napi_key: hunter2", ["line 2", "given twice"]),
        ("api_key: a\n---\napi_key: hunter2", ["line 3", "second document"]),
        ("shells:\n\ta: {}", ["line 2", "plain spaces"]),
        ("```yaml\napi_key: hunter2\n```", ["line 1", "Remove the ```"]),
        ("// mine\n{\n\"api_key\": \"hunter2\"}", ["line 3", "comment with #"]),
        ("shells: {}\napi_key:\u{a0}hunter2\nlisten:", ["not valid YAML", "no-break spaces"]),
        ("shells: {a: {timeout: NaN}}", ["line 1", "must be a whole number"]),
        ("shells: {a: {timeout: Infinity}}", ["line 1", "must be a whole number"]),
        ("a\0p\0i\0", ["f: ", "UTF-8"]),
    ] {
        assert_refused(text, &[], &parts);
    }
    assert!(load(b"api_key: caf\xe9", &[]).unwrap_err().contains("`api_key` is not UTF-8"));
}

#[test]
fn size_depth_and_aliases_are_bounded() {
    assert_refused(&"#".repeat(2 << 20), &[], &["larger than 1 MiB"]);
    assert_refused(&format!("{}{}", "[".repeat(100), "]".repeat(100)), &[], &["levels deep"]);
    let bomb: String =
        (1..20).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    assert_refused(&format!("a0: &a0 x\n{bomb}"), &[], &["aliases make the settings too large"]);
}

#[test]
fn a_missing_file_is_fine_but_a_misnamed_one_is_pointed_out() {
    let home = tempfile::tempdir().unwrap();
    let source = Source::executor(home.path()).with_environment([("LONGARM_EXECUTOR_WORKSPACE", "/a")]);
    assert_eq!(source.load::<Executor>().unwrap().workspace.unwrap(), "/a");
    fs::write(home.path().join("executor.yml"), "").unwrap();
    assert!(source.load::<Executor>().unwrap_err().to_string().contains("Rename it"));
}

#[test]
fn the_reference_lists_nested_keys_with_their_defaults_and_choices() {
    let page = reference::<Settings>(&["local_executor"]);
    assert!(page.contains("| `listen` | text |  | Where to listen. |"), "{page}");
    assert!(page.contains("| `shells.NAME.timeout` | integer | `0` | Seconds to wait. |"), "{page}");
    assert!(page.contains("`allowlist` | What runs.<br>`allowlist`: Only the list."), "{page}");
    assert!(!page.contains("local_executor.shell"), "{page}");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_file_makes_the_loader_panic(
        text in r#"(shells|local_executor|api_key|: |\n|  |- |&a |\*a|<<|\$\{|[\[\]{},"'#!|>?é\t\r\u{a0}]){0,24}"#,
    ) {
        let _ = load(text, &[]);
    }

    #[test]
    fn any_text_survives_json(value in r"[^$\u{7f}-\u{9f}\u{fffd}-\u{ffff}]{0,20}") {
        let json = serde_json::json!({ "local_executor": { "labels": { "a": value } } }).to_string();
        prop_assert_eq!(&executor(&json, &[]).labels["a"], &value);
    }
}
