use super::*;

#[test]
fn a_key_is_set_in_the_layout_that_the_file_has() {
    for (old, new) in [
        ("", "a:\n  b: 1\n"),
        ("# only this", "# only this\na:\n  b: 1\n"),
        ("z: é\n# a: 0\n", "z: é\n# a: 0\na:\n  b: 1\n"),
        ("a: # mine\nz: 0\n", "a: # mine\n  b: 1\nz: 0\n"),
        ("a:\n    c:\n# next\nz: 0\n", "a:\n    c:\n    b: 1\n# next\nz: 0\n"),
        ("a:\n  c: |\n    # text\n\nz: 0\n", "a:\n  c: |\n    # text\n  b: 1\n\nz: 0\n"),
        ("a:\n  b: 'old' # why\n", "a:\n  b: 1 # why\n"),
        ("a:\n  b:\n  - x\n  c: 2\n", "a:\n  b: 1\n  c: 2\n"),
        ("a: { c: [2] } # mine\n", "a: { c: [2], \"b\": 1 } # mine\n"),
        ("a: {}\n", "a: {\"b\": 1}\n"),
        ("a: true\r\nz: 0\r\n", "a:\r\n  b: 1\r\nz: 0\r\n"),
        (r#"{"z":0}"#, "{\n  \"z\": 0,\n  \"a\": {\n    \"b\": 1\n  }\n}\n"),
    ] {
        assert_eq!(set(old, &["a", "b"], &json!(1)).as_deref(), Some(new), "{old:?}");
    }
}

#[test]
fn items_join_a_list_whose_comments_stay() {
    for (old, new) in [
        ("a:\n- x # why\nz: 0\n", "a:\n- x # why\n- \"y\"\nz: 0\n"),
        ("a:\n  - x\n", "a:\n  - x\n  - \"y\"\n"),
        ("a: [x, ] # why\n", "a: [x, \"y\", ] # why\n"),
        ("z: 0\n", "z: 0\na: [\"y\"]\n"),
    ] {
        assert_eq!(append(old, &["a"], vec![json!("y")]).as_deref(), Some(new), "{old:?}");
    }
}

#[test]
fn a_change_that_would_reach_other_keys_is_refused() {
    for old in ["a: &both {c: 2}\nz: *both\n", "z: &both {c: 2}\na: *both\n", "a: false\n", "a: [\n"] {
        assert_eq!(set(old, &["a", "b"], &json!(1)), None, "{old:?}");
    }
}

/// `set` compares what the new text reads as with what was meant, so it is enough that it never refuses.
#[test]
fn any_text_can_be_set_anywhere_and_every_comment_stays() {
    const PIECES: [&str; 16] = [
        "a", "é", "😀", " ", "\n", "\n\n", "\t", "\r", "\u{85}", "\u{7f}", "\u{feff}", "#", ": ", "\"", "\\",
        "- ",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..150 {
        let mut text = "# one\na: # two\n  a: { a: { c: 1 } } # three\n  # four\nb:\n# five\n".to_owned();
        for _ in 0..5 {
            let mut words = || String::from_iter((0..random.usize(..6)).map(|_| PIECES[random.usize(..16)]));
            let (leaf, value) = (format!("k{}", words()), json!([words(), {"n": words()}]));
            let mut path = Vec::from_iter((0..random.usize(..4)).map(|_| ["a", "b"][random.usize(..2)]));
            path.push(&leaf);
            let value = [&value, &value[0], &value[1]][random.usize(..3)];
            text = set(&text, &path, value).unwrap_or_else(|| panic!("{text:?} {path:?} {value}"));
        }
        assert!(
            ["# one", "# two", "# three", "# four", "# five"].iter().all(|it| text.contains(it)),
            "{text}"
        );
    }
}
