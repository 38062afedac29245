//! Search by meaning: through an endpoint, and with the real model.

use std::collections::HashSet;

use longarm_tests::prelude::*;

use super::*;

/// One dimension for each topic. The models `wide` and `mirror` lay them out differently.
fn topics(model: &str, text: &str) -> Vec<f32> {
    let topics = [["car", "automobile"], ["cat", "feline"], ["rain", "downpour"]];
    let mut vector = topics.map(|words| f32::from(words.iter().any(|word| text.contains(word)))).to_vec();
    match model {
        "mirror" => vector.reverse(),
        "wide" => vector.insert(0, 0.0),
        _ => {}
    }
    vector
}

#[tokio::test]
async fn an_endpoint_embeds_a_changed_model_reindexes_and_without_it_full_text_answers() -> Result<()> {
    let world = World::new()?;
    let (database, embedder) = (world.database().await?, ScriptedEmbedder::start(topics).await?);
    let with =
        |model| world.coordinator().no_local_executor().database(&database).config(embedder.config(model));
    let mut agent = with("plain").start().await?;
    for (label, text) in
        [("garage", "The car needs oil"), ("pets", "Our cat sleeps"), ("pets", "Our cat sleeps")]
    {
        assert_eq!(index(&agent, label, text).await?["data"]["embedded"], true);
    }
    index(&agent, "parts", "Order part ZX-4471 for the rain gauge").await?;
    assert_eq!(embedder.seen("plain").len(), 3, "the same text is kept once");
    assert_eq!(best(&agent, "automobile").await?, "garage");
    assert_eq!(best(&agent, "zx-4471").await?, "parts");
    assert_says(&agent.get("/v1/usage?by=purpose").await?, "embedding");
    assert_says(
        &agent.tool("search_collection", json!({"collection_name": "note", "query": "x"})).await?,
        "notes",
    );

    for model in ["mirror", "wide"] {
        agent.kill().await?;
        agent = with(model).start().await?;
        until("every passage to be embedded again", async || Ok(embedder.seen(model).len() == 3)).await?;
        assert_eq!(best(&agent, "automobile").await?, "garage");
        assert_eq!(best(&agent, "feline").await?, "pets");
    }

    agent.kill().await?;
    let closed = json!({"base_url": format!("http://127.0.0.1:{}/v1", world.free_port()?)});
    let agent = with("wide").config(json!({"models": {"embedding": closed}})).start().await?;
    assert_says(&index(&agent, "late", "Oil the hinges").await?, "full text only");
    let found = search(&agent, "hinge").await?;
    assert_eq!(
        (text(&found["data"]["mode"]), text(&found["data"]["hits"][0]["source_label"])),
        ("full_text", "late")
    );
    assert_says(&found["text"], "models.embedding.base_url");

    agent.kill().await?;
    let silent = std::net::TcpListener::bind("127.0.0.1:0")?;
    let hung = json!({
        "models": {"embedding": {"base_url": format!("http://{}/v1", silent.local_addr()?)}},
        "memory": {"embedder": {"endpoint_wait": 1}},
    });
    let agent = with("wide").config(hung).start().await?;
    let found = search(&agent, "hinge").await?;
    assert_eq!(text(&found["data"]["hits"][0]["source_label"]), "late");
    assert_says(&found["text"], "memory.embedder.endpoint_wait");
    world.finish()
}

#[tokio::test]
#[ignore = "downloads the embedding model from Hugging Face"]
async fn a_paraphrase_with_no_word_in_common_finds_its_passage() -> Result<()> {
    let cases = [
        ("The automobile would not start because its battery was dead.", "car trouble"),
        (
            "My physician prescribed antibiotics for a throat infection.",
            "what medicine did the doctor give me",
        ),
        ("We booked flights to Lisbon for our honeymoon.", "newlywed trip in Portugal"),
        ("Quarterly revenue rose twelve percent.", "company earnings growth"),
        ("Our kitten keeps scratching the sofa.", "cat damages furniture"),
    ];
    let world = World::new()?;
    let patient = json!({"memory": {"embedder": {"wait": 80}}});
    let agent = world.coordinator().no_local_executor().config(patient).real_embedder()?.start().await?;
    for (passage, _) in cases {
        index(&agent, passage, passage).await?;
    }
    let words = |text: &str| HashSet::<_>::from_iter(text.to_lowercase().split([' ', '.']).map(String::from));
    for (passage, query) in cases {
        assert!(words(passage).is_disjoint(&words(query)), "{query}");
        let found = search(&agent, query).await?;
        assert_eq!(found["data"]["hits"][0]["text"], passage, "{found}");
    }
    world.finish()
}
