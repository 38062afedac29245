//! Lists the commands, flags and settings that there are, one on each line.

use longarm_tests::prelude::*;

/// Walks both programs' help.
pub async fn of_commands(world: &World) -> Result<Vec<String>> {
    let mut names = Vec::new();
    let mut unread = vec![vec!["longarm-executor".to_owned()], vec!["longarm".to_owned()]];
    while let Some(words) = unread.pop() {
        let run = if words[0] == "longarm" {
            world.longarm(&words[1..])
        } else {
            world.longarm_executor(&words[1..])
        };
        let (help, command) = (run.arg("-h").ok().await?, words.join(" "));
        let mut section = "";
        for line in help.lines() {
            let text = line.trim_start();
            let first_words = text.split([' ', ',']).filter(|word| !word.is_empty());
            match (section, line.len() - text.len()) {
                (_, 0) => section = line,
                ("Commands:", 2) => {
                    let below = first_words.take(1).filter(|word| *word != "help");
                    unread.extend(below.map(|word| [&words[..], &[word.to_owned()]].concat()));
                }
                // Lines that are indented further carry a description on.
                (_, 2 | 6) => {
                    let flags = first_words.take_while(|word| word.starts_with('-'));
                    let own = flags.filter(|flag| !matches!(*flag, "-h" | "--help"));
                    names.extend(own.map(|flag| format!("{command} {}", flag.trim_end_matches('.'))));
                }
                _ => {}
            }
        }
        names.push(command);
    }
    names.sort();
    Ok(names)
}

/// Reads the tables that are generated from the settings' types.
pub fn of_settings(page: &str) -> Vec<String> {
    let (mut file, mut names) = (None, Vec::new());
    for line in page.lines() {
        let quoted = line.split('`').nth(1);
        if line.starts_with("## ") {
            file = quoted.filter(|name| name.ends_with(".yaml"));
        } else if let (Some(file), Some(key), true) = (file, quoted, line.starts_with("| `")) {
            names.push(format!("{file} {key}"));
        }
    }
    names
}
