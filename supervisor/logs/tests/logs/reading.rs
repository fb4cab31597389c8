//! Windows on a log, and following it.

use crate::{Log, NAME, last, numbers, output_of};
use ccr_logs::Window;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;

fn bytes_read_by_this_thread() -> u64 {
    let counters = fs::read_to_string("/proc/thread-self/io").unwrap();
    counters.lines().find_map(|line| line.strip_prefix("rchar: ")).unwrap().parse().unwrap()
}

#[test]
fn the_last_lines_are_counted_across_parts() {
    let log = Log::new();
    assert!(log.texts(last(5)).is_empty());
    log.rotating(20_000, 9).write(&output_of(&numbers(0..3000)));
    for count in [0, 1, 20, 693, 694, 2999, 3000, 9000] {
        assert_eq!(log.texts(last(count)), numbers(3000 - count.min(3000)..3000));
    }
}

#[test]
fn the_end_of_a_gigabyte_is_found_without_reading_the_rest() {
    let log = Log::new();
    fs::create_dir(log.dir()).unwrap();
    let end: String = (0..60).map(|second| format!("\n2027-01-02T18:15:{second:02}.000Z {second}")).collect();
    File::create(log.file()).unwrap().write_all_at(end.as_bytes(), 1 << 30).unwrap();
    let since = Some("2027-01-02T18:15:50.0004Z".parse().unwrap());

    let before = bytes_read_by_this_thread();
    assert_eq!(log.texts(last(20)), numbers(40..60));
    assert_eq!(log.texts(Window { lines: None, since }), numbers(50..60));
    assert_eq!(log.texts(Window { lines: Some(3), since }), numbers(57..60));
    assert!(bytes_read_by_this_thread() - before < 100_000);
}

#[test]
fn a_tail_ends_though_the_log_keeps_growing() {
    let log = Log::new();
    let mut writer = log.writer();
    writer.write(b"0\n1\n");
    let tail = ccr_logs::tail(&log.dir(), NAME, last(9)).unwrap();
    let read: Vec<_> = tail.inspect(|_| writer.line("later")).take(9).map(|line| line.text).collect();
    assert_eq!(read, ["0", "1"]);
}

#[test]
fn a_follower_that_starts_before_the_log_gets_each_line_once_across_rotations() {
    let (log, lines) = (Log::new(), numbers(0..20_000));
    let follow = ccr_logs::follow(&log.dir(), NAME, last(10)).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut writer = log.rotating(10_000, 100);
            output_of(&lines).chunks(97).for_each(|chunk| writer.write(chunk));
            // Without more to read, a follower that had lost a line would wait for ever.
            writer.write(&output_of(&lines));
        });
        assert!(follow.take(lines.len()).map(|line| line.text).eq(lines.iter().cloned()));
    });
}

#[test]
fn a_follower_waits_for_the_end_of_a_line_and_survives_the_log_being_emptied_or_deleted() {
    let log = Log::new();
    let mut writer = log.writer();
    writer.write(b"old\nrecent\nhal");
    let mut follow = ccr_logs::follow(&log.dir(), NAME, last(2)).unwrap();
    let mut ready = || std::iter::from_fn(|| follow.try_next().unwrap()).map(|line| line.text).collect::<Vec<_>>();
    assert_eq!(ready(), ["recent"]);
    writer.write(b"f\n");
    assert_eq!(ready(), ["half"]);

    fs::write(log.file(), "").unwrap();
    log.writer().line("emptied");
    assert_eq!(ready(), ["emptied"]);
    fs::remove_dir_all(log.dir()).unwrap();
    log.writer().line("deleted");
    assert_eq!(ready(), ["deleted"]);
}
