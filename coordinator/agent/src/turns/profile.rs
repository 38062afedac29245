//! Which profile answers: a pure function of the journal, so routing costs no model call.

use longarm_store::{Role, TurnId};

use super::{Entry, journal::Journal};

const LIGHT_BYTES: usize = 160;
const WORK: &str = "add analyse analyze build change compare configure convert create debug delete deploy design \
    diagnose edit explain find fix generate implement install investigate migrate move optimise optimize plan prove \
    refactor remove rename research review rewrite summarise summarize test think translate update upgrade why write";
const PLEASANTRIES: &str =
    "thanks thank you thx hi hello hey bye goodbye good morning night nice cheers great a lot";

/// Whether the reflex profile should give the turn's next reply. Once this is false, it stays false.
pub(super) fn is_reflex(journal: &Journal, turn: TurnId, max_rounds: u32) -> bool {
    // "Yes, go ahead" is as heavy as what it answers.
    let follows_work =
        journal.replied_before(turn).is_some_and(|earlier| !is_light(journal, earlier, max_rounds));
    is_light(journal, turn, max_rounds) && (!follows_work || messages(journal, turn).all(is_pleasantry))
}

fn is_light(journal: &Journal, turn: TurnId, max_rounds: u32) -> bool {
    let trouble = journal.of(turn).any(|entry| match entry {
        Entry::CallFinished { output, .. } => !output.ok,
        Entry::Message { role, .. } => *role != Role::User,
        _ => matches!(entry, Entry::Steer(_)),
    });
    !trouble && journal.rounds(turn) < max_rounds && messages(journal, turn).all(reads_light)
}

fn messages(journal: &Journal, turn: TurnId) -> impl Iterator<Item = &str> {
    journal
        .of(turn)
        .filter_map(|entry| if let Entry::Message { text, .. } = entry { Some(text.as_str()) } else { None })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

fn reads_light(text: &str) -> bool {
    text.len() <= LIGHT_BYTES
        && !text.trim().contains(['\n', '`'])
        && !words(text).any(|word| is_among(WORK, word))
}

fn is_pleasantry(text: &str) -> bool {
    words(text).all(|word| is_among(PLEASANTRIES, word))
}
