//! What /proc says of running processes.

use std::{fs, path::Path};

fn read(pid: u64, file: &str) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default()).into_owned()
}

fn sum(text: &str, keys: &[&str]) -> u64 {
    let value = |line: &str| line.split_whitespace().nth(1)?.parse::<u64>().ok();
    text.lines().filter(|line| keys.iter().any(|key| line.starts_with(key))).filter_map(value).sum()
}

fn threads(pid: u64) -> impl Iterator<Item = String> {
    let all = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    all.map(|thread| thread.file_name().to_string_lossy().into_owned())
}

/// `pid` and those of its descendants that run the same executable.
pub fn own(pid: u64) -> Vec<u64> {
    let executable = |pid| fs::read_link(format!("/proc/{pid}/exe")).ok();
    let lists: String = threads(pid).map(|thread| read(pid, &format!("task/{thread}/children"))).collect();
    let children = lists.split_whitespace().map(|child| child.parse().unwrap());
    children.filter(|&child| executable(child) == executable(pid)).flat_map(own).chain([pid]).collect()
}

/// The names of the processes that work in `dir`.
pub fn working_in(dir: &Path) -> Vec<String> {
    let pids = fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let here = |pid: &u64| fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|cwd| cwd == dir);
    let mut names: Vec<_> = pids.filter(here).map(|pid| read(pid, "comm").trim().to_owned()).collect();
    names.sort();
    names
}

fn mebibytes(pids: &[u64], keys: &[&str]) -> f64 {
    pids.iter().map(|&pid| sum(&read(pid, "smaps_rollup"), keys)).sum::<u64>() as f64 / 1024.0
}

pub fn pss(pids: &[u64]) -> f64 {
    mebibytes(pids, &["Pss:"])
}

/// What no file backs, so that the kernel cannot drop it.
pub fn private(pids: &[u64]) -> f64 {
    mebibytes(pids, &["Pss_Anon:", "Pss_Shmem:"])
}

pub fn descriptors(pid: u64) -> usize {
    fs::read_dir(format!("/proc/{pid}/fd")).map_or(0, Iterator::count)
}

/// How often their threads have gone to sleep.
pub fn sleeps(pids: &[u64]) -> u64 {
    let of =
        |&pid: &u64| threads(pid).map(move |id| sum(&read(pid, &format!("task/{id}/status")), &["voluntary_ctxt"]));
    pids.iter().flat_map(of).sum()
}

/// Their threads' time on a processor.
pub fn cpu_millis(pids: &[u64]) -> f64 {
    let nanos = |text: String| text.split(' ').next()?.parse::<u64>().ok();
    let of = |&pid: &u64| threads(pid).filter_map(move |id| nanos(read(pid, &format!("task/{id}/schedstat"))));
    pids.iter().flat_map(of).sum::<u64>() as f64 / 1e6
}
