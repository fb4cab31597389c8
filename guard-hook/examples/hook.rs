//! `ccr-guard` without the rest of the workspace, for a quick build to score or time.

fn main() -> std::process::ExitCode {
    ccr_guard_hook::hook::main()
}
