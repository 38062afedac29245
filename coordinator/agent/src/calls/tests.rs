//! The call path on a real database, with tools that count their runs.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use longarm_models::Models;
use longarm_store::{CallId, ConversationId, Decision, testing::TestDb};
use longarm_toolspec::{Effect, Spec, ToolArgs};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Notify;

use crate::*;

const WAIT: Duration = Duration::from_secs(60);

/// Posts something that cannot be taken back.
#[derive(Deserialize, JsonSchema)]
struct PostArgs {
    text: String,
}

impl ToolArgs for PostArgs {
    const SPEC: Spec = Spec::new("post", "social", Effect::Once).aliases(&["toot"]);
}

#[derive(Clone, Default)]
struct Post {
    runs: Arc<AtomicU32>,
    running: Arc<Notify>,
}

impl Tool for Post {
    type Args = PostArgs;

    async fn call(&self, _: &Call, PostArgs { text }: PostArgs) -> Result<Output, ToolError> {
        self.runs.fetch_add(1, Ordering::SeqCst);
        self.running.notify_one();
        match text.as_str() {
            "hang" => std::future::pending().await,
            "panic" => panic!("a bug in a tool"),
            _ => Ok(Output::new(text, json!({}))),
        }
    }
}

/// Needs approval.
#[derive(Deserialize, JsonSchema)]
struct GuardedArgs {}

impl ToolArgs for GuardedArgs {
    const SPEC: Spec = Spec::new("guarded", "shell", Effect::Keyed);
}

struct Guarded;

impl Tool for Guarded {
    type Args = GuardedArgs;

    async fn call(&self, call: &Call, _: GuardedArgs) -> Result<Output, ToolError> {
        match call.is_approved() {
            true => Ok(Output::new("ran", json!({}))),
            false => Err(ToolError::NeedsApproval(Ask::default())),
        }
    }
}

fn start(db: &TestDb, post: &Post) -> Agent {
    let mut registry = Registry::default();
    registry.add(post.clone());
    registry.add(Guarded);
    let config = AgentConfig {
        cognition: CognitionConfig::default(),
        calls: CallsConfig::default(),
        approvals: Vec::new(),
        caps: CapsConfig::default(),
        definitions: Definitions::default(),
        presence: PresenceConfig::default(),
        retention: RetentionConfig::default(),
        timezone: jiff::tz::TimeZone::UTC,
    };
    let agent =
        Agent::new(config, db.store.clone(), Models::new(&Default::default()).unwrap(), registry, None);
    agent.take_charge();
    agent
}

fn direct(name: &str, arguments: serde_json::Value) -> DirectCall {
    let request = Request {
        name: name.into(),
        arguments: serde_json::from_value(arguments).unwrap(),
        ..Default::default()
    };
    DirectCall { id: CallId::new(), repeatable: true, conversation: None, request }
}

fn output(state: Result<CallState, AgentError>) -> Output {
    match state {
        Ok(CallState::Done(output)) => output,
        other => panic!("no result: {other:?}"),
    }
}

#[tokio::test]
async fn repeats_of_a_call_share_one_run_across_replicas() {
    let (db, post) = (TestDb::new().await, Post::default());
    let (agent, call) = (start(&db, &post), direct("toot", json!({"text": 5})));
    let (first, second) = tokio::join!(agent.call(call.clone()), agent.call(call.clone()));
    let peer = db.peer().await;
    let third = start(&peer, &post).call(call.clone()).await;
    assert_eq!([first, second, third].map(|state| output(state).text), ["5", "5", "5"]);
    assert_eq!(post.runs.load(Ordering::SeqCst), 1);

    let other = DirectCall { id: call.id, ..direct("toot", json!({"text": "other"})) };
    assert!(matches!(agent.call(other).await, Err(AgentError::KeyReused)));
}

#[tokio::test]
async fn a_call_that_may_run_only_once_has_an_unknown_outcome_after_a_crash() {
    let (db, post) = (TestDb::new().await, Post::default());
    let (agent, call) = (start(&db, &post), direct("post", json!({"text": "hang"})));
    let (interrupted, ()) = tokio::join!(agent.call(call.clone()), async {
        post.running.notified().await;
        agent.stop().await;
    });
    assert!(matches!(interrupted, Ok(CallState::Unfinished(_))));

    let result = output(start(&db, &post).call_state(call.id, WAIT).await);
    assert_eq!((result.data, post.runs.load(Ordering::SeqCst)), (json!({"outcome": "unknown"}), 1));
}

#[tokio::test]
async fn bad_arguments_and_a_panic_are_results_rather_than_crashes() {
    let (db, post) = (TestDb::new().await, Post::default());
    let agent = start(&db, &post);
    assert_eq!(
        output(agent.call(direct("post", json!({"txt": "a"}))).await).text,
        "post: there is no argument \"txt\"; did you mean \"text\"?\n  It takes text: string."
    );
    assert!(
        output(agent.call(direct("post", json!({"text": "panic"}))).await)
            .text
            .starts_with("outcome unknown")
    );
}

#[tokio::test]
async fn a_conversation_reaches_only_the_families_that_it_was_granted() {
    let (db, post) = (TestDb::new().await, Post::default());
    let (agent, id) = (start(&db, &post), ConversationId::new());
    agent
        .create_conversation(id, &Settings { groups: Some(vec!["shell".into()]), ..Default::default() })
        .await
        .unwrap();
    let call = DirectCall { conversation: Some(id), ..direct("toot", json!({"text": "a"})) };
    assert!(matches!(agent.call(call).await, Err(AgentError::Forbidden(_))));
    assert_eq!(post.runs.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn a_call_that_asks_runs_only_if_it_is_approved() {
    let db = TestDb::new().await;
    let agent = start(&db, &Post::default());
    for (decision, ok) in [(Decision::Once, true), (Decision::Denied, false)] {
        let Ok(CallState::Asking(approval)) = agent.call(direct("guarded", json!({}))).await else {
            panic!("did not ask")
        };
        agent.decide(&Default::default(), approval.id(), decision).await.unwrap();
        assert_eq!(output(agent.call_state(approval.call, WAIT).await).ok, ok);
        let opposite = if ok { Decision::Denied } else { Decision::Once };
        assert!(matches!(
            agent.decide(&Default::default(), approval.id(), opposite).await,
            Err(AgentError::Conflict(_))
        ));
    }
}

#[tokio::test]
async fn a_long_fraction_is_not_taken_for_a_reused_key() {
    let db = TestDb::new().await;
    let agent = start(&db, &Post::default());
    for step in 1..200 {
        let call = direct("post", json!({"text": f64::from(step).sqrt() * 1e-9}));
        assert!(output(agent.call(call.clone()).await).ok && output(agent.call(call).await).ok);
    }
}
