//! The completion gate: tells a reply that only promises work from one that answers. It knows English only,
//! and lets through whatever it does not know.

const MAX_BYTES: usize = 300;

const FILLER: &str = "ok|okay|sure|sure thing|alright|all right|got it|understood|certainly|of course|absolutely|\
    no problem|great|yes|good question|first|now|next|thanks|please";
const STALLS: &str = "on it|i'm on it|working on it|i'm working on it|one moment|just a moment|one second|one sec|\
    just a sec|give me a moment|give me a second|hold on|hang on|stand by|please wait|looking into it|checking|\
    checking now|will do|right away";
const SUBJECTS: &str = "i'll|i will|i'm going to|i am going to|let me|i'm about to|i'm|i am";
const ADVERBS: &str = "now|just|first|quickly|go ahead and|try to";
const WORK: &str = "look|looking|take a look|have a look|check|checking|investigate|investigating|search|searching|\
    find out|dig|examine|inspect|review|run|fix|read|work on|working on|get started|get on|get right on|get back to you|\
    handle|take care of|do that|do it|see what|see if|figure|start by|analyze|analyse";

/// Whether a reply promises work, and says nothing else.
pub(super) fn is_thin(reply: &str) -> bool {
    let reply = reply.trim().to_lowercase().replace('’', "'");
    if reply.len() > MAX_BYTES || reply.contains(['?', ':']) {
        return false;
    }
    let reply = reply.replace(". ", ",");
    let clauses =
        reply.split([',', '!', ';', '—', '…', '\n']).map(|clause| clause.trim_matches([' ', '.', '-']));
    let mut substance = clauses.filter(|clause| !clause.is_empty() && !is_one_of(FILLER, clause)).peekable();
    substance.peek().is_some() && substance.all(|clause| is_one_of(STALLS, clause) || promises(clause))
}

fn promises(clause: &str) -> bool {
    let clause = after(FILLER, clause).unwrap_or(clause);
    let Some(rest) = after(SUBJECTS, clause) else { return false };
    // Work that waits on something else is a plan that the user should hear.
    let deferred = ["when", "once", "tomorrow", "later", "after", "if you", "next time"]
        .iter()
        .any(|word| rest.contains(word));
    !deferred && after(WORK, after(ADVERBS, rest).unwrap_or(rest)).is_some()
}

fn is_one_of(phrases: &str, clause: &str) -> bool {
    phrases.split('|').any(|phrase| phrase == clause)
}

/// What follows the longest of `phrases` that starts `clause`.
fn after<'a>(phrases: &str, clause: &'a str) -> Option<&'a str> {
    let rests = phrases.split('|').filter_map(|phrase| clause.strip_prefix(phrase));
    rests
        .filter(|rest| rest.is_empty() || rest.starts_with(' '))
        .min_by_key(|rest| rest.len())
        .map(str::trim_start)
}

#[cfg(test)]
mod tests {
    use super::is_thin;

    #[test]
    fn a_promise_is_thin() {
        for reply in [
            "I'll look into it.",
            "Sure! Let me check that for you.",
            "Okay, I’m going to run the tests now…",
            "On it!",
            "One moment, I'll take a look at main.rs.",
            "Now let me quickly fix that.",
        ] {
            assert!(is_thin(reply), "{reply}");
        }
    }

    #[test]
    fn a_short_answer_is_not() {
        for reply in [
            "",
            "4",
            "Yes.",
            "OK",
            "Done.",
            "I will.",
            "I'll be 30 in May.",
            "I'm longarm.",
            "Let me know if you need more.",
            "I'll let you know when the build ends.",
            "I'll check the log once the build ends.",
            "Let me check: it is 42.",
            "Let me check. It is 42.",
            "The port is 8080. I'll look at the rest.",
            "I'll fix it, but which file?",
            "Je regarde.",
        ] {
            assert!(!is_thin(reply), "{reply}");
        }
    }
}
