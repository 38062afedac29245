use std::path::Path;

use proptest::prelude::*;

use super::{replace::ReplaceError, *};
use crate::files::fixture::seeded;

fn replaced(text: &str, old: &str, new: &str) -> String {
    replace(text, old, new, false).unwrap().text
}

#[test]
fn new_lines_take_the_ends_that_the_file_has_there() {
    assert_eq!(replaced("a\r\nb\r\n", "a\nb", "a\nx\nb"), "a\r\nx\r\nb\r\n");
    assert_eq!(replaced("a\r\nb", "b", "b\nc"), "a\r\nb\r\nc");
    assert_eq!(replaced("a\r\nb\nc\r\n", "a\nb\nc", "a\nb\nC"), "a\r\nb\nC\r\n");
    assert_eq!(replaced("a\r\nb\r\n", "a\r\n", "a\n"), "a\nb\r\n");
    assert_eq!(replaced("a\r\nb\r\n", "a\n", "x\r\n"), "x\r\nb\r\n");
}

#[test]
fn matches_that_overlap_are_ambiguous() {
    let error = replace("x\nx\nx\n", "x\nx", "y", false).unwrap_err();
    assert_eq!(error, ReplaceError::Ambiguous { count: 2, lines: "1, 2".into() });
}

#[test]
fn a_miss_shows_the_nearest_lines() {
    let text = "fn one() {\n    first();\n}\nfn two() {\n\tsecond(1);\n}\n";
    assert_eq!(
        nearest_text(text, "fn two() {\n  secnod(1);"),
        "The nearest text is:\n    4|fn two() {\n    5|\tsecond(1);"
    );
    assert!(nearest_text(text, "    second(1);").starts_with("This differs only in spaces or tabs:\n    5|"));
    assert!(nearest_text(text, "zzz").starts_with("Nothing"));
}

#[test]
fn encodings_are_told_apart() {
    let cases: [(&[u8], _); 7] = [
        ("café".as_bytes(), Some(Encoding::Utf8)),
        (b"caf\xE9", Some(Encoding::Latin1)),
        (b"caf\xC3\xA9 \xC3\xA9 \xFF", Some(Encoding::DamagedUtf8)),
        (b"\xFE\xFF\0a", Some(Encoding::Utf16Be)),
        (b"a\0b\0\n\0", Some(Encoding::Utf16Le)),
        (b"\x7FELF\x02\x01\0\0", None),
        (b"\0\0\0\0", None),
    ];
    for (bytes, encoding) in cases {
        assert_eq!(Encoding::detect(bytes), encoding, "{bytes:?}");
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn an_edit_changes_no_other_byte_whatever_the_encoding(
        before in prop::collection::vec(prop_oneof![1..=b'@', 0x80..0xFEu8], 0..30),
        after in prop::collection::vec(prop_oneof![1..=b'@', 0x80..=0xFFu8], 0..30),
    ) {
        let path = Path::new("f");
        let file = TextFile::decode(&[&before, &b"old"[..], &after].concat(), path).unwrap();
        let bytes = file.encode(&replaced(&file.text, "old", "new"), path).unwrap();
        prop_assert_eq!(bytes, [&before, &b"new"[..], &after].concat());
    }

    #[test]
    fn replacing_in_a_crlf_file_is_replacing_in_its_lf_twin(text in "[ab\né]{0,12}\n", old in "[ab\né]{1,3}", new in "[ab\né]{0,4}") {
        if text.contains(&old) {
            let expected = text.replace(&old, &new);
            prop_assert_eq!(&replace(&text, &old, &new, true).unwrap().text, &expected);
            prop_assert_eq!(replace(&to_crlf(&text), &old, &new, true).unwrap().text, to_crlf(&expected));
        }
    }
}
