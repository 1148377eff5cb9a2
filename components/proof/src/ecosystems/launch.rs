//! How a command is really started. Changes go by environment where they can, so that they reach
//! behind `npm test` and `make`.

/// A command, as the ecosystems have changed it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    pub words: Vec<String>,
    pub env: Vec<Variable>,
    /// What must run first in the same folder, such as a build. The first that fails is the last.
    pub steps: Vec<Launch>,
    /// The absolute path of the folder that it runs in.
    pub cwd: String,
    /// For a test or set-up command, the absolute path of the folder that holds our scripts.
    pub exchange: String,
    /// Whether the runner has refused the first try.
    pub is_retry: bool,
    /// For set-up, whether the other commands may do without it if it cannot be started.
    pub is_optional: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    pub value: String,
    /// For a list, what comes between `value` and what the variable holds anyway.
    pub separator: Option<&'static str>,
}

impl Launch {
    /// The file in the exchange folder that the reporters append to.
    pub const REPORT: &str = "report.tsv";
    /// The file there to which a runner may be told to write JUnit XML.
    pub const JUNIT_REPORT: &str = "junit.xml";

    pub fn junit_report(&self) -> String {
        format!("{}/{}", self.exchange, Self::JUNIT_REPORT)
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.env.push(Variable { name: name.into(), value: value.into(), separator: None });
    }

    /// Adds to a list, also where the command sets that itself, as in `env NAME=VALUE`.
    pub fn prepend(&mut self, name: &str, value: &str, separator: &'static str) {
        for word in self.words.iter_mut().skip(1) {
            if let Some(theirs) = word.strip_prefix(name).and_then(|rest| rest.strip_prefix('=')) {
                *word = format!("{name}={value}{separator}{theirs}");
            }
        }
        self.env.push(Variable {
            name: name.into(),
            value: value.into(),
            separator: Some(separator),
        });
    }
}
