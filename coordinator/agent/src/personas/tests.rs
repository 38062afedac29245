use std::sync::Arc;

use longarm_toolspec::{Effect, Spec};
use proptest::{prelude::*, sample::subsequence, test_runner::RngSeed};

use super::*;
use crate::Settings;

const TOOLS: [Spec; 4] = [
    Spec::new("run_command", "shell", Effect::Keyed).aliases(&["bash"]),
    Spec::new("read_file", "files", Effect::Read),
    Spec::new("write_file", "files", Effect::Keyed),
    Spec::new("self_status", "self", Effect::Read),
];

fn grant() -> impl Strategy<Value = Option<Vec<String>>> {
    let names = ["*", "sandbox", "research", "files", "bash", "self", "write_file"].map(String::from);
    proptest::option::of(subsequence(names.to_vec(), 0..4))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_tool_is_granted_only_if_every_level_grants_it(levels in [grant(), grant(), grant(), grant(), grant(), grant()]) {
        let [top, project, above, first, second, activity] = levels.clone();
        let agent = |groups| AgentDef { groups, ..AgentDef::default() };
        let activities = [("mode".into(), Activity { groups: activity, ..Activity::default() })].into();
        let definitions = Definitions {
            agents: [("above".into(), agent(above)), ("first".into(), agent(first)), ("second".into(), AgentDef { activities, ..agent(second) })].into(),
            projects: [
                ("top".into(), ProjectDef { groups: top, ..ProjectDef::default() }),
                ("here".into(), ProjectDef { groups: project, parent: Some("top".into()), ..ProjectDef::default() }),
            ]
            .into(),
            ..Definitions::default()
        };
        let definitions = Arc::new(definitions.with_defaults());
        let mut settings = Settings { agent: Some("first".into()), project: Some("here".into()), within: vec!["above".into()], ..Settings::default() };
        let switched = Switched { agent: Some("second".into()), activity: Some("mode".into()) };
        let persona = Persona::resolve(definitions.clone(), &mut settings, switched);
        for tool in &TOOLS {
            prop_assert_eq!(persona.grants(tool), levels.iter().flatten().all(|grant| definitions.covers(grant, tool)));
        }
    }
}

#[test]
fn a_conversation_whose_agent_or_project_is_gone_is_granted_nothing() {
    for mut settings in [
        Settings { agent: Some("gone".into()), ..Settings::default() },
        Settings { project: Some("gone".into()), ..Settings::default() },
    ] {
        let persona = Persona::resolve(
            Arc::new(Definitions::default().with_defaults()),
            &mut settings,
            Switched::default(),
        );
        assert!(
            !TOOLS.iter().any(|tool| persona.grants(tool)) && persona.broken.unwrap().contains("\"gone\"")
        );
    }
}
