//! `guard`: tries the guard and installs it, with no need of ccrd.

use crate::{
    args::Guard,
    console::Console,
    failure::{Failure, Outcome},
    programs::sibling,
};
use ccr_config::Paths;
use ccr_guard_hook::{Action, Context, Installed, Policy, judge};

pub fn run(command: Guard, paths: &Paths, console: &mut Console) -> Outcome {
    let policy = || Policy::load(paths).map_err(Failure::of);
    match command {
        Guard::Check { command } => check(&command, &policy()?, console),
        Guard::Rules => {
            let rules = policy()?.rules();
            let width = rules.iter().map(|rule| rule.id.as_str().len()).max().unwrap_or(0);
            let rows: Vec<_> =
                rules.iter().map(|rule| format!("{:<5} {:<width$} {}", rule.verdict, rule.id, rule.reason)).collect();
            console.either(&rules, &rows.join("\n"))
        }
        Guard::Install { agent } => {
            let done = ccr_guard_hook::install(agent, paths, &sibling("ccr-guard")?).map_err(Failure::of)?;
            report(&done, if done.changed { "Added the guard to" } else { "The guard is already in" }, console)
        }
        Guard::Uninstall { agent } => {
            let done = ccr_guard_hook::uninstall(agent, paths).map_err(Failure::of)?;
            report(&done, if done.changed { "Took the guard out of" } else { "The guard is not in" }, console)
        }
    }
}

fn report(done: &Installed, what: &str, console: &mut Console) -> Outcome {
    let next = done.next_step.as_ref().map(|step| format!("\n{step}")).unwrap_or_default();
    console.either(done, &format!("{what} {}.{next}", done.file.display()))
}

fn check(words: &[String], policy: &Policy, console: &mut Console) -> Outcome {
    let command = match words {
        [whole] => whole.clone(),
        // Everything after the command's first word is the command's, save this.
        [whole, flag] if flag == "--json" => {
            console.json = true;
            whole.clone()
        }
        _ => words.iter().map(|word| requoted(word)).collect::<Vec<_>>().join(" "),
    };
    let judgement = judge(&Action::Shell { command }, &Context::at("."), policy);
    let mut text = judgement.verdict.to_string();
    for finding in &judgement.findings {
        let undo = if finding.reversible { "" } else { " It can't be undone." };
        text += &format!("\n  {} ({}): {}\n    {}{undo}", finding.rule, finding.verdict, finding.part, finding.reason);
    }
    console.either(&judgement, &text)
}

/// Puts back the quotes that the owner's shell took off.
fn requoted(word: &str) -> String {
    let bare = !word.is_empty() && !word.contains(|c: char| c.is_whitespace() || "'\"\\".contains(c));
    if bare { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
