//! Talks to the running supervisor.

fn main() -> std::process::ExitCode {
    ccr_ctl::main()
}
