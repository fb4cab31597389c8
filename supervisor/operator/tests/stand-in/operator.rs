//! The operator alone, as `ccrd` runs it.

fn main() -> std::process::ExitCode {
    ccr_operator::main()
}
