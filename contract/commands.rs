//! The project's packages, and the commands that install, test and lint them.

use super::words::Words;

objects! {
    /// The project's commands. One that is absent is detected; an empty one means none.
    pub struct Commands {
        /// Installs what the tests need.
        pub setup: Option<Words>,
        /// Runs all tests.
        pub suite: Option<Words>,
        /// Runs the linter.
        pub lint: Option<Words>,
        /// The packages that were found. `setup`, `suite` and `lint` each repeat the first such
        /// command of a package at the top, and replace it if they differ.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub packages: Vec<Package>,
        /// Which of them an agent chose. It is left out if none.
        #[serde(skip_serializing_if = "ByAgent::is_none")]
        pub by_agent: ByAgent,
    }

    /// A part of the project that has commands of its own. They run in its folder.
    pub struct Package {
        /// From the repository's top, which is the empty string.
        pub folder: String,
        /// What it is built with, such as `cargo` or `python`.
        pub ecosystem: String,
        /// Installs what its tests need.
        pub setup: Option<Words>,
        /// Runs its tests.
        pub suite: Option<Words>,
        /// Runs its linter.
        pub lint: Option<Words>,
    }

    /// Which commands an agent chose. They get no registry token, and write no cache that lasts.
    pub struct ByAgent {
        /// Whether an agent chose set-up.
        pub setup: bool,
        /// Whether an agent chose the suite or the linter.
        pub checks: bool,
    }
}

closed_enums! {
    /// What one of the project's commands is for.
    pub enum Purpose {
        Setup,
        Suite,
        Lint,
    }
}

impl ByAgent {
    fn is_none(&self) -> bool {
        *self == Self::default()
    }
}

impl Package {
    /// Its command, unless it has none.
    pub fn command(&self, purpose: Purpose) -> Option<&Words> {
        self.get(purpose).as_ref().filter(|words| !words.is_empty())
    }

    pub fn get(&self, purpose: Purpose) -> &Option<Words> {
        match purpose {
            Purpose::Setup => &self.setup,
            Purpose::Suite => &self.suite,
            Purpose::Lint => &self.lint,
        }
    }

    pub fn get_mut(&mut self, purpose: Purpose) -> &mut Option<Words> {
        match purpose {
            Purpose::Setup => &mut self.setup,
            Purpose::Suite => &mut self.suite,
            Purpose::Lint => &mut self.lint,
        }
    }

    /// Whether it only stands for the commands that someone named.
    pub fn is_named(&self) -> bool {
        self.ecosystem.is_empty()
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.folder == other.folder && self.ecosystem == other.ecosystem
    }

    /// The same package among `packages`. If they lack it, it is added with no commands.
    pub fn entry_in<'p>(&self, packages: &'p mut Vec<Self>) -> &'p mut Self {
        let at = packages.iter().position(|it| it.is_same(self)).unwrap_or_else(|| {
            packages.push(Self { setup: None, suite: None, lint: None, ..self.clone() });
            packages.len() - 1
        });
        &mut packages[at]
    }
}

impl Commands {
    pub fn new(setup: Option<Words>, suite: Option<Words>, lint: Option<Words>) -> Self {
        Self { setup, suite, lint, ..Self::default() }
    }

    /// The inverse of [`Self::all`].
    pub fn of(mut packages: Vec<Package>) -> Self {
        packages.sort_by_key(|package| !package.is_named());
        let [setup, suite, lint] = [Purpose::Setup, Purpose::Suite, Purpose::Lint].map(|purpose| {
            let mut at_top = packages.iter().filter(|package| package.folder.is_empty());
            at_top.find_map(|package| package.get(purpose).clone())
        });
        packages.retain(|package| !package.is_named());
        Self { packages, ..Self::new(setup, suite, lint) }
    }

    /// Every package with the commands that count. The first stands for those that were named.
    pub fn all(&self) -> Vec<Package> {
        let (setup, suite, lint) = (self.setup.clone(), self.suite.clone(), self.lint.clone());
        let mut named = Package { setup, suite, lint, ..Package::default() };
        let mut packages = self.packages.clone();
        for purpose in Purpose::known() {
            let at_top = packages.iter_mut().filter(|package| package.folder.is_empty());
            if let Some(first) = at_top.filter_map(|it| it.get_mut(purpose).as_mut()).next() {
                *first = named.get_mut(purpose).take().unwrap_or_default();
            }
        }
        packages.insert(0, named);
        packages
    }

    /// Each command for this purpose, after the folder that it runs in.
    pub fn each(&self, purpose: Purpose) -> Vec<(String, Words)> {
        let command = |it: Package| Some((it.folder.clone(), it.command(purpose)?.clone()));
        self.all().into_iter().filter_map(command).collect()
    }

    /// Whether there is a command to run for this purpose.
    pub fn has(&self, purpose: Purpose) -> bool {
        !self.each(purpose).is_empty()
    }

    /// Whether there is a command for this purpose, or someone has said that there is none.
    pub fn knows(&self, purpose: Purpose) -> bool {
        self.all().iter().any(|package| package.get(purpose).is_some())
    }

    /// Whether one command was named for the whole project, so that no package's own counts.
    pub fn names(&self, purpose: Purpose) -> bool {
        let all = self.all();
        let mut having = all.iter().filter(|package| package.get(purpose).is_some()).peekable();
        having.peek().is_some() && having.all(Package::is_named)
    }

    /// These commands, with `words` for the whole project. `None` leaves them to be detected.
    pub fn naming(mut self, purpose: Purpose, words: Option<Words>) -> Self {
        self.packages.iter_mut().for_each(|package| *package.get_mut(purpose) = None);
        match purpose {
            Purpose::Setup => self.setup = words,
            Purpose::Suite => self.suite = words,
            Purpose::Lint => self.lint = words,
        }
        self
    }

    /// These commands, with none for this purpose.
    pub fn without(self, purpose: Purpose) -> Self {
        self.naming(purpose, Some(Words::default()))
    }

    /// These commands, with `fallback`'s where they are not known.
    pub fn or(self, fallback: Self) -> Self {
        let lacking: Vec<_> = Purpose::known().filter(|purpose| !self.knows(*purpose)).collect();
        let mut packages = self.all();
        for theirs in fallback.all() {
            let ours = theirs.entry_in(&mut packages);
            for &purpose in &lacking {
                ours.get_mut(purpose).clone_from(theirs.get(purpose));
            }
        }
        let lacks_checks = lacking.iter().any(|purpose| *purpose != Purpose::Setup);
        Self {
            by_agent: ByAgent {
                setup: if lacking.contains(&Purpose::Setup) { &fallback } else { &self }
                    .by_agent
                    .setup,
                checks: self.by_agent.checks || (lacks_checks && fallback.by_agent.checks),
                ..self.by_agent
            },
            other: fallback.other.into_iter().chain(self.other).collect(),
            ..Self::of(packages)
        }
    }
}
