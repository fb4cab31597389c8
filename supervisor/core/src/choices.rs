//! Reads the answer to an agent's numbered questions or plan.

use crate::{
    Refusal,
    agent::Question,
    grammar::{self, Vote},
};

/// The numbers in `text`, if it holds nothing else.
fn numbers(text: &str) -> Option<Vec<usize>> {
    let words = text.split(|c: char| c.is_whitespace() || c == ',' || c == '&');
    let words = words.map(|word| word.trim_end_matches(['.', ')'])).filter(|word| !word.is_empty() && *word != "and");
    words.map(|word| word.parse().ok()).collect::<Option<Vec<_>>>().filter(|numbers| !numbers.is_empty())
}

/// One answer for each question. Choices are numbered straight through; other text answers them all.
pub fn pick(questions: &[Question], text: &str) -> Result<Vec<String>, Refusal> {
    let total: usize = questions.iter().map(|question| question.choices.len()).sum();
    let Some(picked) = numbers(text).filter(|_| total > 0) else {
        return Ok(vec![text.trim().to_owned(); questions.len()]);
    };
    if let Some(stray) = picked.iter().find(|number| !(1..=total).contains(number)) {
        return Err(Refusal::invalid(format!(
            "There is no choice {stray}. Pick from 1 to {total}, or answer in words."
        )));
    }
    let mut numbering = 1..;
    let answer = |question: &Question| {
        let chosen = question.choices.iter().zip(&mut numbering).filter(|(_, number)| picked.contains(number));
        match chosen.map(|(choice, _)| choice.label.as_str()).collect::<Vec<_>>() {
            labels if labels.len() == 1 || (question.several && !labels.is_empty()) => Ok(labels.join(", ")),
            _ => Err(Refusal::invalid(format!("Pick one number for: {}", crate::text::brief(&question.text, 200)))),
        }
    };
    questions.iter().map(answer).collect()
}

/// What to tell an agent whose plan is not accepted. `None` accepts it.
pub fn objection(text: &str) -> Result<Option<String>, Refusal> {
    match (numbers(text).as_deref(), grammar::read_vote(text)) {
        (Some([1]), _) | (_, Some(Vote::Yes)) => Ok(None),
        (Some([2]), _) => Ok(Some("The owner wants you to keep planning.".to_owned())),
        (Some(_), _) => Err(Refusal::invalid("Pick 1 or 2, or say what to change.")),
        (None, _) => Ok(Some(format!("The owner wants the plan changed: {}", text.trim()))),
    }
}
