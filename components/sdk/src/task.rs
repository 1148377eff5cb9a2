//! Short ways to do what most custom components do.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::host::tasks::{self, Ending, Spawn};
use crate::jobs::CheckJob;
use crate::{Error, Result, Task};

/// A line that a change adds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddedLine {
    pub path: String,
    /// Its place in the new file, from 1.
    pub number: usize,
    pub text: String,
}

impl AddedLine {
    /// `path:number`, as editors and agents read it.
    pub fn place(&self) -> String {
        format!("{}:{}", self.path, self.number)
    }
}

impl Task {
    /// The component's table of settings from the config.
    pub fn read_settings<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.settings())
            .map_err(|error| Error::Invalid(format!("its settings are not valid: {error}")))
    }

    /// The lines that the job's commit adds to text files. A ticket that only reads adds none.
    pub fn added_lines(&self, job: &CheckJob) -> Result<Vec<AddedLine>> {
        let (Some(repository), Some(base), Some(commit)) =
            (self.repository(), &job.base, &job.commit)
        else {
            return Ok(Vec::new());
        };
        let mut lines = Vec::new();
        // File by file, since a diff's headers quote unusual paths.
        for path in &job.changed {
            let diff = repository.diff(base, commit, std::slice::from_ref(path), 0)?;
            lines.extend(added_in(path, &diff));
        }
        Ok(lines)
    }

    /// A child that gets this task's ticket, worktree and scope.
    pub fn child(&self, role: &str, job: &impl Serialize) -> Result<Spawn> {
        let spawn = Spawn::new(role, &serde_json::to_string(job)?);
        self.ticket().inspect(|ticket| spawn.ticket(ticket));
        self.worktree().inspect(|worktree| spawn.worktree(worktree));
        self.scope().inspect(|scope| spawn.scope(scope));
        Ok(spawn)
    }
}

impl Spawn {
    /// Starts the child and waits for its document. Every other ending is an error.
    pub fn run<Document: DeserializeOwned>(self) -> Result<Document> {
        let child = Self::start(self)?;
        loop {
            match child.ending() {
                Some(Ending::Returned(json)) => return Ok(serde_json::from_str(&json)?),
                Some(Ending::Failed(why) | Ending::Other(why)) => return Err(Error::Other(why)),
                Some(Ending::TimedOut) => return Err(Error::Limit("it ran out of time".into())),
                Some(_) => return Err(Error::Stopped("it was stopped".into())),
                None => tasks::wait(&[&child], 60_000),
            };
        }
    }
}

/// Reads one file's diff, which has no context lines.
fn added_in(path: &str, diff: &str) -> Vec<AddedLine> {
    let (mut lines, mut next) = (Vec::new(), None);
    for line in diff.lines() {
        if let Some(ranges) = line.strip_prefix("@@ ") {
            next = ranges.split('+').nth(1).and_then(leading_number);
        } else if let (Some(text), Some(number)) = (line.strip_prefix('+'), next) {
            lines.push(AddedLine { path: path.to_owned(), number, text: text.to_owned() });
            next = Some(number + 1);
        }
    }
    lines
}

fn leading_number(text: &str) -> Option<usize> {
    text.split([',', ' ']).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lines_inside_hunks_are_added_lines() {
        let diff = "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1,2 @@ a + b\n-old\n+new\r\n+++ c\n\
                    @@ -7,0 +9 @@\n+last\n\\ No newline at end of file\n";
        let lines = added_in("x", diff).into_iter().map(|line| (line.number, line.text));
        let expected = [(1, "new"), (2, "++ c"), (9, "last")].map(|(n, text)| (n, text.into()));
        assert_eq!(lines.collect::<Vec<_>>(), expected);
    }
}
