//! Times `judge` in process: on everyday commands, and on commands of each shape at 250 kB and 1 MB.

use ccr_config::Paths;
use ccr_guard_hook::{Action, Context, Policy, Verdict, judge};
use std::time::{Duration, Instant};

const EVERYDAY: [&str; 4] =
    ["git status", "cargo test 2>&1 | tail -20", "sed -n 1,40p src/lib.rs", "git push --force origin main"];
/// The start, the piece that is repeated, and the end.
const SHAPES: [[&str; 3]; 14] = [
    ["cat > a.py <<'EOF'\n", "print('a line of a script')\n", "EOF"],
    ["python3 - <<'EOF'\n", "x = f(a, 'text')\n", "EOF"],
    ["", "echo one more line\n", ""],
    ["", "git status && ", "ls"],
    ["", "sort | ", "cat"],
    ["", "rm build/object-file.o; ", ""],
    ["", "x=$(echo a); ", ""],
    ["ls ", "word ", ""],
    ["cp ", "-v file ", "to"],
    ["echo ", "{", ""],
    ["echo ", "{a,b}", ""],
    ["echo ", "${a:-", ""],
    ["", "(('(') );", ""],
    ["psql -c '", "select 1; ", "'"],
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (context, policy) = (Context::at("."), Policy::builtin(&Paths::from_env()?));
    let fastest = |command: String, rounds: usize| -> (Duration, Verdict) {
        let action = Action::Shell { command };
        let once = |_| {
            let start = Instant::now();
            let verdict = judge(&action, &context, &policy).verdict;
            (start.elapsed(), verdict)
        };
        (1..rounds).map(once).fold(once(0), Ord::min)
    };
    for command in EVERYDAY {
        println!("{:>9.1?}  {command}", fastest(command.into(), 1000).0);
    }
    for [start, piece, end] in SHAPES {
        let [(quarter, _), (whole, verdict)] =
            [250_000, 1_000_000].map(|size| fastest([start, &piece.repeat(size / piece.len()), end].concat(), 3));
        println!("{quarter:>9.1?} {whole:>9.1?}  {verdict:5} {piece:?}");
    }
    Ok(())
}
