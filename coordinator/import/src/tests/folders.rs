//! Projects' folders, with their skills and memory.

use std::os::unix::fs::symlink;

use super::*;

const SKILL: &str = "---\ndescription: Tides\n---\nRun /mnt/skills/public/tides/a.py\n";

fn notes(plan: &Plan) -> Vec<String> {
    plan.notes.iter().map(|note| format!("{}/{}", note.kind.as_str(), note.name)).collect()
}

#[test]
fn links_that_leave_the_folder_and_odd_files_are_listed_and_not_read() {
    let outside = folder(&[("private", "not for the agent"), ("skill/SKILL.md", SKILL)]);
    let top = folder(&[
        ("skills/tides/SKILL.md", SKILL),
        ("skills/broken/SKILL.md", "x"),
        ("memory/ok.md", "Fine."),
    ]);
    let path = |name: &str| top.path().join(name);
    for (link, target) in
        [("MEMORY.md", "private"), ("skills/tides/key", "private"), ("skills/linked", "skill")]
    {
        symlink(outside.path().join(target), path(link)).unwrap();
    }
    symlink(".", path("memory/loop")).unwrap();
    symlink(".", path("skills/loop")).unwrap();
    fs::write(path("journal.md"), [0xff, 0]).unwrap();
    fs::File::create(path("memory/huge.md")).unwrap().set_len(17 << 20).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(path("knowledge.md")).status().unwrap().success());

    let plan = read_for(top.path(), LocalWorkspace::Open).unwrap();
    assert_eq!(notes(&plan), ["knowledge/ok"]);
    let [skill] = &plan.skills[..] else { panic!("{} skills", plan.skills.len()) };
    assert_eq!(Vec::from_iter(skill.copy.files.keys()), ["SKILL.md"]);
    assert!(skill.copy.files["SKILL.md"].bytes.ends_with(b"Run /mnt/skills/tides/a.py\n"));
    for (file, why) in [
        ("MEMORY.md", "leaves the folder"),
        ("linked", "leaves the folder"),
        ("key", "neither a regular file"),
        ("broken", "does not start with"),
        ("journal.md", "not UTF-8"),
        ("huge.md", "larger than 16 MiB"),
        ("knowledge.md", "not a regular file"),
    ] {
        assert!(reason(&plan, file).contains(why), "{file}: {}", reason(&plan, file));
    }
}

#[test]
fn a_persona_becomes_instructions_where_the_workspace_is_taken() {
    let long = "A line of memory.\n".repeat(8);
    let top = folder(&[
        ("SOUL.md", "Be kind."),
        ("USER.md", "Sails."),
        ("HEARTBEAT.md", "- Look"),
        ("MEMORY.md", &long),
    ]);
    let plan = read_for(top.path(), LocalWorkspace::Open).unwrap();
    assert_eq!(Vec::from_iter(plan.settings.iter().map(|it| it.name())), ["local_executor.workspace"]);
    assert_eq!(notes(&plan), ["memory/profile", "knowledge/MEMORY.md, part 2"]);

    for workspace in [LocalWorkspace::NoExecutor, LocalWorkspace::At("/elsewhere".into())] {
        let plan = read_for(top.path(), workspace).unwrap();
        assert_eq!(
            (plan.settings.len(), setting(&plan, "agents.default.instructions")),
            (1, &json!("Be kind."))
        );
        assert!(notes(&plan).contains(&"knowledge/About the user".into()));
        assert!(reason(&plan, "HEARTBEAT.md").contains("Copy it there"));
    }
}

#[test]
fn several_entities_become_named_agents_and_one_that_is_named_the_default() {
    let top = folder(&[
        ("configs/default.yaml", "models: {deliberate: shared}\ntools: {code: {enabled: false}}"),
        ("configs/entities/example.yaml", "name: Template"),
        ("configs/entities/owl.yaml", "name: Owl\ntools: {code: {enabled: true}, shell: {deny: [curl]}}"),
        ("configs/entities/wren.yaml", "name: Wren\ncognition: {deliberate_model: own}"),
    ]);
    let plan = read_for(top.path(), LocalWorkspace::Open).unwrap();
    let owl = json!({"instructions": "Your name is Owl.", "tools": {"shell": {"deny": ["curl"]}}});
    assert_eq!((plan.sources.len(), setting(&plan, "agents.owl")), (3, &owl));
    assert_eq!(setting(&plan, "agents.wren")["model"], "entity-wren");
    assert_eq!(setting(&plan, "models.default")["model"], "shared");
    assert!(reason(&plan, "owl.yaml: tools.code.enabled").contains("off for all"));

    let plan = read_for(&top.path().join("configs/entities/wren.yaml"), LocalWorkspace::Open).unwrap();
    assert_eq!(setting(&plan, "models.default")["model"], "own");
    assert_eq!(setting(&plan, "tools.code.enabled"), &json!(false));
    assert!(reason(&plan, "models.deliberate").contains("overrides it"));
}

#[test]
fn a_usual_file_that_is_broken_stops_the_import_and_any_other_is_passed_over() {
    let top =
        folder(&[(".mcp.json", r#"{"mcpServers": {"a": {"command": "x"}}}"#), ("tsconfig.json", "{ [")]);
    assert_eq!(read_for(top.path(), LocalWorkspace::Open).unwrap().settings.len(), 1);
    fs::write(top.path().join("config.yaml"), "a: 1\na: hunter2").unwrap();
    let error = read_for(top.path(), LocalWorkspace::Open).err().unwrap().to_string();
    assert!(error.contains("config.yaml: line 2") && !error.contains("hunter2"), "{error}");
    assert!(matches!(read_for(folder(&[]).path(), LocalWorkspace::Open), Err(ImportError::NothingIn(_))));
}
