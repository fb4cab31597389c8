//! Stamps, rotation, bounds and a disk that fails.

use crate::{Log, NAME, last, numbers, output_of};
use ccr_logs::{Window, Writer};
use jiff::{SignedDuration, Timestamp};
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

#[test]
fn a_line_is_stamped_and_private_as_soon_as_it_is_written() {
    let (log, before) = (Log::new(), Timestamp::now() - SignedDuration::from_millis(1));
    let mut writer = log.writer();
    writer.write(b"no line end yet");
    let file = fs::read_to_string(log.file()).unwrap();
    let (stamp, text) = file.split_once(' ').unwrap();
    assert!((before..=Timestamp::now()).contains(&stamp.parse().unwrap()), "{stamp}");
    assert_eq!(text, "no line end yet");
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(log.dir()), mode(log.file())), (0o700, 0o600));
}

#[test]
fn a_flood_cut_anywhere_comes_back_whole_across_rotations() {
    let (log, lines) = (Log::new(), numbers(0..100_000));
    let mut writer = log.rotating(100_000, 100);
    output_of(&lines).chunks(4093).for_each(|chunk| writer.write(chunk));
    assert!(log.sizes().len() > 20);
    assert!(log.all() == lines);
}

#[test]
fn a_flood_poured_in_blocks_comes_back_whole_and_takes_no_more_room_than_its_limit() {
    let (log, lines) = (Log::new(), numbers(0..300_000));
    let mut writer = log.rotating(2_000_000, 100);
    for flood in output_of(&lines).chunks(700_001) {
        writer.pour(|take| flood.chunks(4093).for_each(take));
    }
    assert!(log.sizes().len() > 3 && log.all() == lines);
    for file in fs::read_dir(log.dir()).unwrap() {
        assert!(file.unwrap().metadata().unwrap().blocks() * 512 < 2_200_000);
    }
}

#[test]
fn a_flood_that_a_full_disk_drops_is_counted_to_the_byte() {
    let log = Log::new();
    fs::create_dir(log.dir()).unwrap();
    symlink("/dev/full", log.file()).unwrap();
    let mut writer = log.writer();
    writer.write("lost\n".repeat(100_000).as_bytes());
    fs::remove_file(log.file()).unwrap();
    writer.write("kept\n".repeat(100_000).as_bytes());
    let lines = log.all();
    assert!(lines[0].starts_with("[ccr] 3000000 bytes of this log were lost since "), "{}", lines[0]);
    assert!(lines[1..] == ["kept"; 100_000]);
}

#[test]
fn rotation_bounds_the_disk_and_keeps_the_newest_lines_across_writers() {
    let log = Log::new();
    for run in 0..10 {
        log.rotating(1000, 3).write(&output_of(&numbers(run * 500..(run + 1) * 500)));
    }
    let (sizes, kept) = (log.sizes(), log.all());
    assert!(sizes.len() == 4 && sizes.iter().all(|size| *size < 1030), "{sizes:?}");
    assert!(kept.len() >= 100);
    assert_eq!(kept, numbers(5000 - kept.len()..5000));
}

#[test]
fn a_line_of_100_mb_is_kept_in_pieces_that_a_reader_can_hold() {
    let (log, megabyte) = (Log::new(), "é".repeat(500_000));
    let mut writer = log.writer();
    (0..100).for_each(|_| megabyte.as_bytes().chunks(65_535).for_each(|chunk| writer.write(chunk)));
    drop(writer);
    let pieces: Vec<_> = ccr_logs::tail(&log.dir(), NAME, Window::default())
        .unwrap()
        .map(|line| (line.text.len(), megabyte.starts_with(&line.text)))
        .collect();
    assert!(pieces.iter().all(|&(length, is_intact)| length <= 64 * 1024 && is_intact));
    assert_eq!(pieces.iter().map(|(length, _)| length).sum::<usize>(), 100_000_000);
}

#[test]
fn a_line_that_a_crash_left_open_is_not_joined_to_the_next() {
    let log = Log::new();
    let mut crashed = log.writer();
    crashed.write(b"half");
    std::mem::forget(crashed);
    log.writer().line("next");
    assert_eq!(log.all(), ["half", "next"]);
}

#[test]
fn a_full_disk_is_named_and_the_log_owns_up_to_the_gap_once_it_heals() {
    let log = Log::new();
    fs::create_dir(log.dir()).unwrap();
    symlink("/dev/full", log.file()).unwrap();
    let mut writer = log.writer();
    writer.write(b"lost\n");
    assert!(writer.failure().unwrap().contains("No space left"), "{:?}", writer.failure());

    fs::remove_file(log.file()).unwrap();
    writer.retry();
    assert!(!writer.is_failing());
    writer.write(b"kept\n");
    let lines = log.all();
    assert!(lines[0].starts_with("[ccr] 30 bytes of this log were lost since "), "{lines:?}");
    assert_eq!(lines[1..], ["kept"]);
}

#[test]
fn a_log_that_the_owner_deletes_comes_back() {
    let log = Log::new();
    let mut writer = log.writer();
    writer.line("before");
    fs::remove_dir_all(log.dir()).unwrap();
    let deadline = Timestamp::now() + SignedDuration::from_mins(1);
    while !log.file().exists() {
        assert!(Timestamp::now() < deadline);
        writer.line("after");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    assert_eq!(log.texts(last(1)), ["after"]);
}

#[test]
fn removing_a_log_takes_all_its_parts_and_no_other_log() {
    let log = Log::new();
    log.rotating(100, 3).write(&output_of(&numbers(0..100)));
    Writer::open(&log.dir(), "main-2").line("other");
    assert_eq!(ccr_logs::names(&log.dir()).unwrap(), ["main", "main-2"]);
    ccr_logs::remove(&log.dir(), NAME).unwrap();
    assert_eq!((ccr_logs::names(&log.dir()).unwrap(), log.sizes().len()), (vec!["main-2".to_owned()], 1));
}

#[test]
fn a_name_cannot_lead_out_of_the_folder() {
    let log = Log::new();
    assert!(Writer::open(&log.dir(), "../out").is_failing());
    assert!(ccr_logs::tail(&log.dir(), "../out", Window::default()).is_err());
    assert!(!log.0.path().join("out.log").exists());
}
