//! An entity's name and personality, as an agent's instructions.

use crate::{Origin, document::Key, variables::literal};

const PARTS: [(&str, &str); 7] = [
    ("personality.core_traits", "Your traits, from 0 to 1"),
    ("personality.behavioral_patterns", "How you behave"),
    ("personality.voice", "Your voice"),
    ("personality.voice.quirks", "Your quirks"),
    ("personality.values", "Your values"),
    ("personality.interests", "Your interests"),
    ("drives.curiosity_topics", "You are curious about"),
];

pub(super) fn instructions(entity: &Key<'_>) -> Option<(String, Vec<Origin>)> {
    let (mut paragraphs, mut from) = (Vec::new(), Vec::new());
    let mut say = |key: &Key<'_>| key.text().inspect(|_| from.push(key.origin()));
    paragraphs.extend(say(&entity.get("name")).map(|name| format!("Your name is {name}.")));
    let personality = entity.get("personality");
    let story = if personality.value.is_string() { personality } else { personality.get("backstory") };
    let is_prose = story.name() == "personality";
    paragraphs.extend(say(&story));
    for (path, title) in PARTS.iter().filter(|(path, _)| !is_prose || path.starts_with("drives")) {
        let part = entity.at(path);
        let line = |key: &Key<'_>| match say(key)? {
            text if part.value.is_object() => Some(format!("\n- {}: {text}", key.name().replace('_', " "))),
            text => Some(format!("\n- {text}")),
        };
        let lines =
            String::from_iter(part.children().iter().filter(|key| key.name() != "quirks").filter_map(line));
        paragraphs.extend((!lines.is_empty()).then(|| format!("{title}:{lines}")));
    }
    entity.at("personality.voice.outgoing_text_substitutions").leave("longarm does not rewrite replies");
    (!paragraphs.is_empty()).then(|| (literal(&paragraphs.join("\n\n")), from))
}
