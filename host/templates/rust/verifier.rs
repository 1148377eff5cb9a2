//! Rejects a change that adds the word TODO.

use deepwork_sdk::documents::Verdict;
use deepwork_sdk::jobs::CheckJob;
use deepwork_sdk::{Result, Task};

deepwork_sdk::export!(verifier, verify);

fn verify(task: &Task, job: CheckJob) -> Result<Verdict> {
    let lines = task.added_lines(&job)?;
    let unfinished = lines.iter().filter(|line| has_todo(&line.text));
    Ok(Verdict::from_faults(unfinished.map(|line| format!("{} adds a TODO", line.place()))))
}

fn has_todo(text: &str) -> bool {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| word == "TODO")
}
