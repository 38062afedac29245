//! What is sent for a history.

use std::collections::HashSet;

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{APIS, ORIGIN, read, sample};
use crate::{
    Api, BrokenArguments, Image, Message, ModelConfig, Native, Reply, ToolCall, ToolResult,
    providers::{DEEPSEEK, GEMINI, OPENAI, Provider},
    wire::{self, Target},
};

fn body(api: Api, provider: Option<&'static Provider>, origin: &str, messages: &[Message]) -> Value {
    let config = ModelConfig { max_output_tokens: Some(99), ..ModelConfig::default() };
    let steps = wire::replay(messages, origin, true, true);
    wire::of(api).body(&Target { model: "m", provider, config: &config }, "Be brief.", &[], &steps)
}

/// The list of messages or items that is sent.
pub(super) fn history(api: Api, messages: &[Message]) -> Vec<Value> {
    let key = if api == Api::OpenaiResponses { "input" } else { "messages" };
    body(api, None, ORIGIN, messages)[key].as_array().unwrap().clone()
}

fn result(call: usize, text: &str) -> ToolResult {
    ToolResult { call, ok: true, text: text.into(), images: Vec::new() }
}

fn one_round(api: Api) -> Vec<Message> {
    let reply = read(api, &sample(api)).unwrap();
    vec![Message::user("Go."), Message::Assistant(reply), Message::Result(result(0, "Done."))]
}

#[test]
fn a_chat_reply_goes_back_with_its_reasoning_and_signatures() {
    let reply = json!({
        "role": "assistant",
        "content": "Größe.",
        "reasoning_content": "Hm",
        "reasoning_details": [{"type": "reasoning.text", "text": "Hm", "signature": "SIG"}],
        "tool_calls": [{
            "id": "c1",
            "type": "function",
            "function": {"name": "run", "arguments": "{\"a\":1}"},
            "extra_content": {"google": {"thought_signature": "SIG"}},
        }],
    });
    let result = json!({"role": "tool", "tool_call_id": "c1", "content": "Done."});
    assert_eq!(history(Api::OpenaiChat, &one_round(Api::OpenaiChat))[2..], [reply, result]);
}

#[test]
fn a_responses_reply_goes_back_as_its_finished_items() {
    let items = [
        json!({"type": "reasoning", "id": "r", "encrypted_content": "SIG"}),
        json!({"type": "message", "id": "m", "phase": "commentary", "content": [{"text": "Größe."}]}),
        json!({"type": "function_call", "call_id": "c1", "name": "run", "arguments": "{\"a\":1}"}),
        json!({"type": "function_call_output", "call_id": "c1", "output": "Done."}),
    ];
    assert_eq!(history(Api::OpenaiResponses, &one_round(Api::OpenaiResponses))[1..], items);
}

#[test]
fn an_anthropic_reply_goes_back_as_its_blocks_in_order() {
    let reply = json!({"role": "assistant", "content": [
        {"type": "thinking", "thinking": "", "signature": "SIG"},
        {"type": "redacted_thinking", "data": "opaque"},
        {"type": "text", "text": "Größe."},
        {"type": "tool_use", "id": "c1", "name": "run", "input": {"a": 1}},
    ]});
    let result = json!({"type": "tool_result", "tool_use_id": "c1", "content": "Done.", "is_error": false});
    let results = json!({"role": "user", "content": [result]});
    assert_eq!(history(Api::Anthropic, &one_round(Api::Anthropic))[1..], [reply, results]);
}

#[test]
fn another_model_gets_the_text_and_calls_but_no_thinking() {
    for (from, to) in APIS.into_iter().flat_map(|from| APIS.map(|to| (from, to))) {
        let sent = body(to, None, "another model", &one_round(from)).to_string();
        assert!(["Größe.", "\"run\"", "Done."].iter().all(|kept| sent.contains(kept)), "{sent}");
        assert!(!["SIG", "Hm", "opaque"].iter().any(|private| sent.contains(private)), "{sent}");
    }
}

#[test]
fn each_provider_gets_the_fields_that_it_insists_on() {
    let sent = |provider| body(Api::OpenaiChat, provider, "another model", &one_round(Api::Anthropic));
    assert_eq!(sent(Some(&DEEPSEEK))["messages"][2]["reasoning_content"], "");
    let call = &sent(Some(&GEMINI))["messages"][2]["tool_calls"][0];
    assert_eq!(call["extra_content"]["google"]["thought_signature"], "skip_thought_signature_validator");
    assert_eq!(sent(Some(&OPENAI))["max_completion_tokens"], 99);
    assert_eq!(sent(None)["max_tokens"], 99);

    let anthropic = body(Api::Anthropic, None, ORIGIN, &[]);
    assert_eq!(anthropic["cache_control"]["type"], "ephemeral");
    assert_eq!(anthropic["system"][0]["cache_control"]["type"], "ephemeral");
    assert_eq!(body(Api::OpenaiResponses, None, ORIGIN, &[])["store"], false);
}

#[test]
fn a_results_image_is_sent_only_to_a_model_with_vision() {
    for api in APIS {
        let mut messages = one_round(api);
        let images = vec![Image { media_type: "image/png".into(), base64: "PIXELS".into() }];
        messages[2] = Message::Result(ToolResult { images, ..result(0, "A cat.") });
        assert!(json!(history(api, &messages)).to_string().contains("PIXELS"), "{api}");

        let target = Target { model: "m", provider: None, config: &ModelConfig::default() };
        let blind =
            wire::of(api).body(&target, "", &[], &wire::replay(&messages, ORIGIN, true, false)).to_string();
        assert!(!blind.contains("PIXELS") && blind.contains("image is left out"), "{api}");
    }
}

fn any_message() -> impl Strategy<Value = Message> {
    let call = ("|a|b|call00001", "|run|a\\.b", any::<bool>()).prop_map(|(id, name, whole)| ToolCall {
        id,
        name,
        arguments: if whole { Ok(Default::default()) } else { Err(BrokenArguments::CutOff) },
    });
    let reply = ("| |Hi", prop::collection::vec(call, 0..4), any::<bool>()).prop_map(|(text, calls, own)| {
        let native = own.then(|| Native { origin: ORIGIN.into(), blocks: Value::Null });
        Message::Assistant(Reply { calls, native, ..Reply::text(text) })
    });
    let result = (0..5usize, "|out").prop_map(|(call, text)| Message::Result(result(call, &text)));
    prop_oneof!["|Go".prop_map(Message::user), reply, result]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_history_is_sent_paired_and_with_unique_ids(messages in prop::collection::vec(any_message(), 0..12)) {
        let (mut ids, mut unanswered) = (HashSet::new(), Vec::new());
        let sent = history(Api::OpenaiChat, &messages);
        for message in &sent {
            if message["role"] == "tool" {
                prop_assert_eq!(unanswered.pop(), Some(&message["tool_call_id"]));
                prop_assert_ne!(&message["content"], "");
                continue;
            }
            prop_assert!(unanswered.is_empty());
            for call in wire::items(&message["tool_calls"]).iter().rev() {
                prop_assert!(call["id"] != "" && ids.insert(call["id"].to_string()));
                prop_assert_eq!(&call["function"]["arguments"], "{}");
                prop_assert!(["unnamed", "run", "a_b"].iter().any(|name| call["function"]["name"] == *name));
                unanswered.push(&call["id"]);
            }
        }
        prop_assert!(unanswered.is_empty());
    }

    #[test]
    fn a_request_only_grows_at_its_end(
        before in prop::collection::vec(any_message(), 0..8),
        after in prop::collection::vec(any_message(), 0..8),
    ) {
        let longer = [&before[..], &[Message::Assistant(Reply::text("So."))], &after].concat();
        for api in APIS {
            prop_assert!(history(api, &longer).starts_with(&history(api, &before)));
        }
    }
}
