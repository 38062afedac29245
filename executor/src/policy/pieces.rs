//! Splits one shell word into text and expansions.
//!
//! The grammar's own word parser misses a backquote inside double quotes, and backtracks without bound.
//! This one reads each byte once and does not recurse.

#[derive(Debug, PartialEq)]
pub(super) enum Piece<'a> {
    Text {
        text: String,
        quoted: bool,
    },
    /// `$name`, or `${name}` with whatever follows the name as `rest`.
    Variable {
        name: &'a str,
        rest: &'a str,
    },
    Command(String),
    Arithmetic(&'a str),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quotes {
    /// As in a word.
    Special,
    /// As in a heredoc, where quotes protect nothing.
    Plain,
}

/// `None` if something is left open.
pub(super) fn pieces(word: &str, quotes: Quotes) -> Option<Vec<Piece<'_>>> {
    let (mut pieces, mut rest, mut in_double) = (Vec::new(), word, false);
    while let Some(first) = rest.chars().next() {
        let quoted = in_double || quotes == Quotes::Plain;
        let after = &rest[first.len_utf8()..];
        let literal = |text: &str| Piece::Text { text: text.to_owned(), quoted: true };
        let (piece, length) = match (first, after.chars().next()) {
            ('"', _) if quotes == Quotes::Special => {
                in_double = !in_double;
                (literal(""), 1)
            }
            ('\'', _) if !quoted => after.find('\'').map(|end| (literal(&after[..end]), end + 2))?,
            ('\\', Some('\n')) => (literal(""), 2),
            ('\\', Some(next)) if !quoted || "$`\\\"".contains(next) => {
                (literal(&after[..next.len_utf8()]), 1 + next.len_utf8())
            }
            ('`', _) => {
                let end = unescaped(after, b'`')?;
                (Piece::Command(unescape_backquoted(&after[..end], in_double)), end + 2)
            }
            ('$', Some('\'')) if !quoted => {
                unescaped(&after[1..], b'\'').map(|end| (literal(&unescape_c(&after[1..=end])), end + 3))?
            }
            ('$', Some('"')) if !quoted => (literal(""), 1),
            ('$', Some(open @ ('(' | '{' | '['))) => {
                let end = closing(after)?;
                (expansion(open, &after[1..end])?, end + 2)
            }
            ('$', Some(next)) if name_length(after) > 0 => {
                let length = if next.is_ascii_digit() { 1 } else { name_length(after) };
                (Piece::Variable { name: &after[..length], rest: "" }, length + 1)
            }
            _ => {
                let length =
                    first.len_utf8() + after.find(['"', '\'', '\\', '`', '$']).unwrap_or(after.len());
                (Piece::Text { text: rest[..length].to_owned(), quoted }, length)
            }
        };
        pieces.push(piece);
        rest = &rest[length..];
    }
    (!in_double).then_some(pieces)
}

fn expansion(open: char, inner: &str) -> Option<Piece<'_>> {
    Some(match open {
        '[' => Piece::Arithmetic(inner),
        // `$((a) | (b))` runs commands.
        '(' if inner.starts_with('(') && closing_in(inner, Some(Open::Sum)) == Some(inner.len() - 1) => {
            Piece::Arithmetic(inner)
        }
        '(' => Piece::Command(inner.to_owned()),
        _ => {
            let sign = usize::from(inner.starts_with(['#', '!']) && name_length(&inner[1..]) > 0);
            let (name, rest) = inner.split_at(sign + name_length(&inner[sign..]));
            (!name.is_empty()).then_some(Piece::Variable { name, rest })?
        }
    })
}

fn name_length(text: &str) -> usize {
    match text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count() {
        0 => usize::from(text.starts_with(['@', '*', '#', '?', '-', '$', '!'])),
        length => length,
    }
}

fn unescaped(text: &str, wanted: u8) -> Option<usize> {
    let mut escaped = false;
    text.bytes().position(|byte| {
        let found = byte == wanted && !escaped;
        escaped = byte == b'\\' && !escaped;
        found
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Open {
    Command,
    Sum,
    Brace,
    Bracket,
    Quote,
}

/// Where the bracket that starts `text` is closed.
fn closing(text: &str) -> Option<usize> {
    closing_in(text, None)
}

fn closing_in(text: &str, outer: Option<Open>) -> Option<usize> {
    let bytes = text.as_bytes();
    let (mut open, mut heredocs, mut at) = (Vec::new(), Vec::new(), 0);
    loop {
        let inside = open.last().copied();
        let after_dollar = inside.is_none() || bytes.get(at - 1) == Some(&b'$');
        match (*bytes.get(at)?, inside) {
            (b'\\', _) => at += 1,
            (b'`', _) => at += 1 + unescaped(&text[at + 1..], b'`')?,
            (b'"', Some(Open::Quote))
            | (b')', Some(Open::Command | Open::Sum))
            | (b'}', Some(Open::Brace))
            | (b']', Some(Open::Bracket)) => drop(open.pop()),
            (b'(', _) if after_dollar || matches!(inside, Some(Open::Command | Open::Sum)) => {
                let in_sum = inside.or(outer) == Some(Open::Sum) && (inside.is_none() || !after_dollar);
                open.push(if in_sum || bytes.get(at + 1) == Some(&b'(') { Open::Sum } else { Open::Command });
            }
            (b'{', _) if after_dollar => open.push(Open::Brace),
            (b'[', None | Some(Open::Bracket)) => open.push(Open::Bracket),
            (_, Some(Open::Quote)) => {}
            (b'"', _) => open.push(Open::Quote),
            (b'\'', _) if after_dollar => at += 1 + unescaped(&text[at + 1..], b'\'')?,
            (b'\'', _) => at += 1 + text[at + 1..].find('\'')?,
            (b'#', Some(Open::Command)) if b" \t\n;&|(".contains(&bytes[at - 1]) => {
                at += text[at..].find('\n')? - 1
            }
            (b'<', Some(Open::Command)) if text[at..].starts_with("<<<") => at += 2,
            (b'<', Some(Open::Command)) if text[at..].starts_with("<<") => {
                heredocs.push(heredoc_end(&text[at + 2..]));
                at += 1;
            }
            (b'\n', Some(Open::Command)) => {
                for end in heredocs.drain(..) {
                    at += heredoc_length(&text[at + 1..], &end)?;
                }
            }
            _ => {}
        }
        if open.is_empty() {
            return Some(at);
        }
        at += 1;
    }
}

/// The line that ends a heredoc, given what follows its `<<`.
fn heredoc_end(text: &str) -> String {
    let word = text.strip_prefix('-').unwrap_or(text).trim_start_matches([' ', '\t']);
    let mut quoted = false;
    let within = |c: &char| {
        quoted ^= "'\"".contains(*c);
        *c != '\n' && (quoted || !" \t;&|<>()".contains(*c))
    };
    word.chars().take(256).take_while(within).filter(|c| !"'\"\\".contains(*c)).collect()
}

fn heredoc_length(text: &str, end: &str) -> Option<usize> {
    let mut length = 0;
    text.split_inclusive('\n').find_map(|line| {
        length += line.len();
        (line.trim_start_matches('\t').strip_suffix('\n') == Some(end)).then_some(length)
    })
}

fn unescape_backquoted(text: &str, in_double: bool) -> String {
    let (mut plain, mut chars) = (String::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        let escaped =
            chars.next_if(|next| c == '\\' && ("$`\\".contains(*next) || in_double && *next == '"'));
        plain.push(escaped.unwrap_or(c));
    }
    plain
}

/// The text of `$'...'`.
fn unescape_c(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((before, after)) = text.split_once('\\') {
        plain.push_str(before);
        let Some(kind) = after.chars().next() else { return plain };
        let (skip, radix, most) = match kind {
            'x' => (1, 16, 2),
            'u' => (1, 16, 4),
            'U' => (1, 16, 8),
            '0'..='7' => (0, 8, 3),
            _ => (kind.len_utf8(), 10, 0),
        };
        let digits = after[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let number = u32::from_str_radix(&after[skip..skip + digits], radix).ok();
        plain.push(number.and_then(char::from_u32).unwrap_or(match kind {
            'n' => '\n',
            't' => '\t',
            '\\' | '\'' | '"' => kind,
            _ => char::REPLACEMENT_CHARACTER,
        }));
        text = &after[skip + digits..];
    }
    plain.push_str(text);
    plain.split('\0').next().unwrap_or_default().to_owned()
}
