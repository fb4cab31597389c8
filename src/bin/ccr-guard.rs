//! The guard as a stand-alone hook: an agent's hook JSON in, its decision out.

fn main() -> std::process::ExitCode {
    ccr_guard_hook::hook::main()
}
