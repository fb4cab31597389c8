//! The supervisor, in the foreground.

fn main() -> std::process::ExitCode {
    ccr_daemon::main(ccr_ctl::qr)
}
