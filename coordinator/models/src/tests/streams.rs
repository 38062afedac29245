//! Reading replies, from careful servers and sloppy ones.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{APIS, read, read_in_pieces, sample, sse};
use crate::{Api, BrokenArguments, Fault, Reply, Stop, Usage};

fn runnable(reply: &Reply) -> Value {
    let calls = reply.calls.iter().filter_map(|call| Some((&call.name, call.arguments.as_ref().ok()?)));
    calls.map(|(name, arguments)| json!({"name": name, "arguments": arguments})).collect()
}

/// A chat stream of these entries of `tool_calls`, one in each chunk.
fn chat_calls(entries: &[Value], finish: &str) -> Reply {
    let chunks = entries.iter().map(|entry| json!({"choices": [{"delta": {"tool_calls": [entry]}}]}));
    let end = json!({"choices": [{"delta": {}, "finish_reason": finish}]});
    read(Api::OpenaiChat, &sse(&chunks.chain([end]).collect::<Vec<_>>())).unwrap()
}

fn entry(index: Option<u64>, id: &str, name: &str, arguments: &str) -> Value {
    json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}})
}

#[test]
fn each_recorded_case_gives_its_answer_however_it_is_chunked() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../../cases/streams.json")).unwrap();
    for (case, size) in cases.iter().flat_map(|case| [1, 7, usize::MAX].map(|size| (case, size))) {
        let outcome = read_in_pieces(Api::OpenaiChat, case["stream"].as_str().unwrap().as_bytes(), size);
        if case["not_text"].is_string() {
            assert_eq!(outcome.unwrap_err().fault, Fault::Server, "{}", case["name"]);
            continue;
        }
        let (reply, shown) = outcome.unwrap();
        assert_eq!(runnable(&reply), case["calls"], "{}", case["name"]);
        assert_eq!(reply.text, case["text"].as_str().unwrap_or_default(), "{}", case["name"]);
        assert_eq!(shown, reply.text, "{}", case["name"]);
    }
}

#[test]
fn every_api_gives_the_same_reply() {
    for api in APIS {
        let (reply, shown) = read_in_pieces(api, sample(api).as_bytes(), 1).unwrap();
        assert_eq!((&*reply.text, &*shown, reply.stop), ("Größe.", "Größe.", Stop::End), "{api}");
        assert_eq!(runnable(&reply), json!([{"name": "run", "arguments": {"a": 1}}]), "{api}");
        let usage = Usage { input_tokens: 30, cached_tokens: 20, cache_write_tokens: 0, output_tokens: 5 };
        assert_eq!(reply.usage, usage, "{api}");
        assert_eq!(serde_json::from_str::<Reply>(&serde_json::to_string(&reply).unwrap()).unwrap(), reply);
    }
}

#[test]
fn a_stream_cut_at_any_byte_is_never_a_reply() {
    for api in APIS {
        let body = sample(api);
        for end in 0..body.trim_end().len() {
            let failure = read_in_pieces(api, &body.as_bytes()[..end], usize::MAX).unwrap_err();
            // The first four bytes could be the start of anything.
            assert!(failure.transient || end <= "data".len(), "{api} cut at {end}: {failure:?}");
        }
    }
}

#[test]
fn pieces_of_calls_are_joined_in_each_way_that_servers_send_them() {
    let (a, b) = (r#"{"a":1}"#, r#"{"b":2}"#);
    let one = json!([{"name": "f", "arguments": {"a": 1}}]);
    let two = json!([{"name": "f", "arguments": {"a": 1}}, {"name": "f", "arguments": {"b": 2}}]);
    let at = |index, id, name, arguments| entry(Some(index), id, name, arguments);
    for (how, entries, calls) in [
        (
            "interleaved",
            vec![
                at(0, "x", "f", "{\"a\""),
                at(1, "y", "f", "{\"b\""),
                at(0, "", "", ":1}"),
                at(1, "", "", ":2}"),
            ],
            &two,
        ),
        ("with one id at two indexes", vec![at(0, "x", "f", a), at(1, "x", "f", b)], &two),
        ("with one id and one index", vec![at(0, "x", "f", a), at(0, "x", "f", b)], &two),
        (
            "with one id and one index, name first",
            vec![at(0, "x", "f", ""), at(0, "", "", a), at(0, "x", "f", ""), at(0, "", "", b)],
            &two,
        ),
        ("with neither id nor index", vec![entry(None, "", "f", a), entry(None, "", "f", b)], &two),
        (
            "with the name in every piece",
            vec![at(0, "x", "f", "{\"a\""), at(0, "x", "f", ":1}"), at(0, "x", "f", "")],
            &one,
        ),
        ("with a new id for every piece", vec![at(0, "x", "f", "{\"a\""), at(0, "y", "", ":1}")], &one),
        ("sent again whole", vec![at(0, "x", "f", "{\"a\""), at(0, "", "", ":1}"), at(0, "x", "f", a)], &one),
        ("after an empty object", vec![at(0, "x", "f", "{}"), at(0, "", "", a)], &one),
        ("encoded twice", vec![at(0, "x", "f", &json!(a).to_string())], &one),
    ] {
        assert_eq!(&runnable(&chat_calls(&entries, "tool_calls")), calls, "{how}");
    }
}

#[test]
fn null_arguments_are_none_and_other_values_never_run() {
    let arguments = |text| chat_calls(&[entry(Some(0), "x", "f", text)], "stop").calls.remove(0).arguments;
    assert_eq!(arguments("null"), Ok(Default::default()));
    for text in ["[1]", "ls", "{\"a\": 1} and more", "\"ls\""] {
        assert!(matches!(arguments(text), Err(BrokenArguments::Invalid(_))), "{text}");
    }
}

#[test]
fn the_call_that_the_token_limit_stopped_never_runs_even_if_it_looks_whole() {
    for last in ["", "{\"command\": \"rm bui", "{\"command\": \"rm bui\"}"] {
        let reply =
            chat_calls(&[entry(Some(0), "x", "f", "{\"a\":1}"), entry(Some(1), "y", "f", last)], "length");
        assert!(reply.calls[0].arguments.is_ok());
        assert_eq!((reply.stop, &reply.calls[1].arguments), (Stop::Length, &Err(BrokenArguments::CutOff)));
    }
    let anthropic =
        sample(Api::Anthropic).replace("\"stop_reason\":\"tool_use\"", "\"stop_reason\":\"max_tokens\"");
    let responses = sample(Api::OpenaiResponses).replace("response.completed", "response.incomplete");
    for (api, body) in [(Api::Anthropic, anthropic), (Api::OpenaiResponses, responses)] {
        assert_eq!(read(api, &body).unwrap().calls[0].arguments, Err(BrokenArguments::CutOff), "{api}");
    }
}

#[test]
fn an_error_inside_a_stream_is_an_error_on_every_api() {
    let error = json!({"message": "Overloaded"});
    for (api, body) in [
        (Api::OpenaiChat, sse(&[json!({"choices": [{"error": error, "finish_reason": "error"}]})])),
        (Api::OpenaiChat, format!("error: {error}\n\ndata: [DONE]\n\n")),
        (Api::OpenaiChat, format!("{:#}", json!([{"error": error}]))),
        (Api::OpenaiResponses, sse(&[json!({"type": "response.failed", "response": {"error": error}})])),
        (Api::OpenaiResponses, sse(&[json!({"type": "error", "code": null, "message": "Overloaded"})])),
        (Api::Anthropic, sse(&[json!({"type": "error", "error": error})])),
    ] {
        let failure = read(api, &body).unwrap_err();
        assert_eq!((failure.fault, &*failure.detail), (Fault::Server, "Overloaded"), "{body}");
    }
}

#[test]
fn a_server_that_does_not_stream_is_understood_and_a_web_page_is_not() {
    let text = json!([{"type": "text", "text": "Hello."}]);
    for (api, body) in [
        (Api::OpenaiChat, json!({"choices": [{"message": {"content": "Hello."}}]})),
        (Api::OpenaiResponses, json!({"output": [{"type": "message", "content": text}], "error": null})),
        (Api::Anthropic, json!({"type": "message", "content": text, "stop_reason": "end_turn"})),
    ] {
        assert_eq!(read(api, &format!("{body:#}")).unwrap().text, "Hello.", "{api}");
        assert_eq!(read(api, "<html>\n<p>Welcome</p>").unwrap_err().fault, Fault::Malformed);
    }
}

#[test]
fn a_damaged_event_fails_the_reply_rather_than_shortening_a_command() {
    let body = sample(Api::OpenaiChat).replace("\"content\":", "\"content\"");
    assert_eq!(read(Api::OpenaiChat, &body).unwrap_err().fault, Fault::Interrupted);
}

#[test]
fn an_endless_line_is_refused() {
    let failure = read_in_pieces(Api::OpenaiChat, &vec![b'x'; 17 << 20], 1 << 20).unwrap_err();
    assert_eq!(failure.fault, Fault::TooLarge);
}

/// Replaces the value that `path` leads to with `junk`.
fn spoil(value: &mut Value, path: &[usize], junk: &Value) {
    let mut children: Vec<_> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    match (path, children.len()) {
        ([step, rest @ ..], count @ 1..) => spoil(children.swap_remove(step % count), rest, junk),
        _ => *value = junk.clone(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_reply_with_fields_of_the_wrong_type_is_refused_or_can_be_sent_back(
        api in prop::sample::select(&APIS),
        paths in prop::collection::vec(prop::collection::vec(0..99usize, 2..7), 1..4),
        junk in prop::sample::select(vec![json!(null), json!(u64::MAX), json!("x"), json!([[]]), json!({})]),
    ) {
        let body = sample(api);
        let mut events: Value = body.lines().filter_map(|line| line.strip_prefix("data: ")?.parse::<Value>().ok()).collect();
        paths.iter().for_each(|path| spoil(&mut events, path, &junk));
        if let Ok(reply) = read(api, &sse(events.as_array().unwrap())) {
            let calls = reply.calls.len();
            let sent = super::requests::history(api, &[crate::Message::Assistant(reply)]);
            prop_assert_eq!(json!(sent).to_string().matches("has no result").count(), calls);
        }
    }
}
