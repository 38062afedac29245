//! Runs the bash grammar within bounds, since it recurses and backtracks without any of its own.

use brush_parser::ast::Program;
use brush_parser::{ParserOptions, Token};

const MAX_BYTES: usize = 1 << 20;
const MAX_NESTING: usize = 12;

/// The tokenizer recurses at each `$(`, `${` and `$[` inside another. Their number bounds the depth.
const MAX_EXPANSIONS: usize = 8192;

/// Up to this many, and for a short script, the caller's own stack is enough.
const FEW_EXPANSIONS: usize = 16;
const SHORT: usize = 512;

/// Only the pages that are touched cost anything.
const LARGE_STACK: usize = 256 << 20;

/// Fails with the reason why the script cannot be read.
pub(super) fn parse(script: &str) -> Result<Program, String> {
    let expansions: usize = ["$(", "${", "$["].iter().map(|opening| script.matches(opening).count()).sum();
    if script.len() > MAX_BYTES || expansions > MAX_EXPANSIONS {
        return Err("it is too long".into());
    }
    if script.contains('\0') {
        return Err("it holds a NUL byte".into());
    }
    let parsed = if expansions <= FEW_EXPANSIONS && script.len() <= SHORT {
        std::panic::catch_unwind(|| parse_here(script)).ok()
    } else {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(LARGE_STACK);
            thread.spawn_scoped(scope, || parse_here(script)).ok()?.join().ok()
        })
    };
    parsed.unwrap_or_else(|| Err("the parser failed".into()))
}

fn parse_here(script: &str) -> Result<Program, String> {
    let options = ParserOptions::default();
    // The tokenizer needs the last line ended, for a heredoc that closes there.
    let tokens = brush_parser::uncached_tokenize_str(&format!("{script}\n"), &options.tokenizer_options())
        .map_err(|error| error.to_string())?;
    if nesting(&tokens) > MAX_NESTING {
        return Err("it is nested too deeply".into());
    }
    brush_parser::parse_tokens(&tokens, &options).map_err(|error| error.to_string())
}

/// At least the depth to which the grammar will recurse.
fn nesting(tokens: &[Token]) -> usize {
    let (mut open, mut deepest, mut starts_command) = (Vec::new(), 0, true);
    let (mut run, mut test_terms) = (0, None);
    for token in tokens {
        let (text, operator) = (token.to_str(), matches!(token, Token::Operator(..)));
        let counts = operator || starts_command;
        match text {
            "(" if operator => open.push(")"),
            "{" => open.push("}"),
            "if" if counts => open.push("fi"),
            "case" if counts => open.push("esac"),
            "for" | "while" | "until" if counts => open.push("done"),
            _ if (counts || text == "}") && open.last() == Some(&text) => drop(open.pop()),
            _ => {}
        }
        run = if matches!(text, "!" | "coproc") { run + 1 } else { 0 };
        // Each term of `[[ a && b ]]` is a level of its tree, though a cheap one.
        test_terms = match text {
            "[[" => test_terms.or(Some(0)),
            "]]" => None,
            _ => test_terms.map(|terms| terms + usize::from(operator)),
        };
        deepest = deepest.max(open.len() + run + test_terms.unwrap_or(0) / 8);
        starts_command = operator
            || matches!(text, "{" | "}" | "!" | "if" | "then" | "elif" | "else" | "do" | "while" | "until")
            || matches!(text, "time" | "coproc" | "fi" | "done" | "esac" | "]]");
    }
    deepest
}
