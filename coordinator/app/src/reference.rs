//! Keeps the docs and the example files in step with the settings types and the commands.

use std::{env, fs, path::PathBuf};

use clap::CommandFactory;
use longarm_config::{Source, reference};
use longarm_executor::ExecutorConfig;

use crate::config::Config;

const MARKER: &str =
    "<!-- The rest is generated from the types by `UPDATE_DOCS=1 cargo test reference`. -->\n";

fn in_repository(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn tables() -> String {
    format!(
        "\n## `longarm.yaml`\n\n{}\n## `executor.yaml`\n\nThese are also the keys of `local_executor`.\n\n{}",
        reference::<Config>(&["local_executor"]),
        reference::<ExecutorConfig>(&[])
    )
}

#[test]
fn the_configuration_page_is_up_to_date() {
    let path = in_repository("docs/configuration.md");
    let page = fs::read_to_string(&path).unwrap();
    let (introduction, generated) = page.split_once(MARKER).unwrap();
    if env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(path, format!("{introduction}{MARKER}{}", tables())).unwrap();
    }
    assert!(
        generated == tables(),
        "docs/configuration.md is stale: run `UPDATE_DOCS=1 cargo test reference`"
    );
}

#[test]
fn the_command_line_page_lists_every_command() {
    let page = fs::read_to_string(in_repository("docs/cli.md")).unwrap();
    let cells = page.lines().filter_map(|row| row.strip_prefix("| ")?.split(" | ").next());
    let listed: Vec<_> =
        cells.flat_map(|cell| cell.split('`')).filter_map(|it| it.split(' ').next()).collect();
    for command in crate::args::Cli::command().get_subcommands().filter(|it| !it.is_hide_set()) {
        assert!(listed.contains(&command.get_name()), "docs/cli.md lacks `{}`", command.get_name());
    }
}

#[test]
fn every_setting_is_described() {
    let tables = tables();
    let undescribed: Vec<_> = tables.lines().filter(|row| row.ends_with("|  |")).collect();
    assert!(undescribed.is_empty(), "{undescribed:#?}");
}

#[test]
fn the_examples_load_as_they_are_and_with_every_setting_switched_on() {
    let home = tempfile::tempdir().unwrap();
    let variables = [("ANTHROPIC_API_KEY", "key"), ("DATABASE_URL", "postgres://db/longarm")];
    let coordinator = Source::coordinator(home.path()).with_environment(variables);
    let executor = Source::executor(home.path()).with_environment(variables);
    for edit in [str::to_owned, uncommented] {
        for (source, example) in [(&coordinator, "longarm"), (&executor, "executor")] {
            let text = fs::read_to_string(in_repository(&format!("deploy/{example}.example.yaml"))).unwrap();
            fs::write(source.file(), edit(&text)).unwrap();
        }
        let config: Config = coordinator.load().unwrap();
        longarm_models::Models::new(&config.models).unwrap();
        executor.load::<ExecutorConfig>().unwrap().check().unwrap();
    }
    assert!(coordinator.load::<Config>().unwrap().database_url.is_some());
    assert!(executor.load::<ExecutorConfig>().unwrap().private_workspaces);
}

/// In the examples, `#key` is a setting that is off and `# text` is a remark.
fn uncommented(text: &str) -> String {
    let is_setting = |line: &str| {
        line.trim_start().strip_prefix('#').is_some_and(|rest| rest.starts_with(char::is_alphabetic))
    };
    text.split_inclusive('\n').map(|line| line.replacen('#', "", usize::from(is_setting(line)))).collect()
}
