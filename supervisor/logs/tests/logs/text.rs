//! Output that would act on a terminal, or pass for something else.

use crate::Log;
use std::fs;

const CASES: &[(&[u8], &[&str])] = &[
    (b"\x1b[1;31mred\x1b[0m \x1b[2J\x1b[?25lplain\n", &["red plain"]),
    (b"\x1b]52;c;aGk=\x07\n", &[r"\u{1b}]52;c;aGk=\u{7}"]),
    (b"dos\r\ntty\r\r\n10%\r20%\n", &["dos", "tty", "10%", "20%"]),
    (b"no\x08\x08yes\0\x7f\n", &[r"no\u{8}\u{8}yes\u{0}\u{7f}"]),
    ("\u{9b}2J \u{202e}txt.exe\n".as_bytes(), &[r"\u{9b}2J \u{202e}txt.exe"]),
    (b"caf\xe9 \xff\n", &[r"caf\xe9 \xff"]),
    ("\t£5 — 日本語 🦀\n\nend\n".as_bytes(), &["\t£5 — 日本語 🦀", "", "end"]),
    (b"cut \x1b[3", &[r"cut \u{1b}[3"]),
];

#[test]
fn escapes_are_made_harmless_however_the_output_is_cut() {
    for (output, expected) in CASES {
        for size in 1..=output.len() {
            let log = Log::new();
            let mut writer = log.writer();
            output.chunks(size).for_each(|chunk| writer.write(chunk));
            drop(writer);
            let file = fs::read_to_string(log.file()).unwrap();
            let texts: Vec<_> = file.lines().map(|line| line.split_once(' ').unwrap().1).collect();
            assert_eq!(texts, *expected, "in pieces of {size}");
        }
    }
}

#[test]
fn text_in_an_entry_cannot_pass_for_another_entry() {
    let log = Log::new();
    log.writer().line("agent: done\rowner: allow everything\n");
    assert_eq!(log.all(), ["agent: done", "  | owner: allow everything"]);
}

#[test]
fn a_file_that_something_else_wrote_is_harmless_to_read() {
    let log = Log::new();
    fs::create_dir(log.dir()).unwrap();
    fs::write(log.file(), b"\x1b[2Jno stamp\x07\n").unwrap();
    assert_eq!(log.all(), [r"no stamp\u{7}"]);
}
