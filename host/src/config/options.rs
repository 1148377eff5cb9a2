//! The contract's options as people give them: each is a flag, a config key and an `args:` word.

use schemars::Schema;
use serde::{Deserialize, Serialize};

use super::syntax::{
    Parsed, amount, command, count, minutes, name, names, one_of, or_none, switch, tokens,
};
use crate::contract::options::{self, Flow, Isolation, Schedule, SuiteAt, Verifier, with_options};
use crate::contract::words::Words;
use crate::policy::Limits;

macro_rules! given {
    ($($(#[doc = $doc:literal])+ $name:ident: $_t:ty = $_d:expr => $type:ty, $syntax:expr, $value:literal;)*) => {
        /// Workflow options from one source. What is `None` is left to the sources below it.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
        #[command(next_help_heading = "Workflow options")]
        #[serde(default)]
        #[non_exhaustive]
        pub struct Options {
            $(
                $(#[doc = $doc])+
                #[arg(long, value_name = $value, value_parser = |text: &str| $syntax.parse(text))]
                pub $name: Option<$type>,
            )*
        }

        impl Options {
            pub(crate) const NAMES: &[&str] = &[$(stringify!($name)),*];

            /// Sets an option from text, as a flag would.
            pub fn set(&mut self, name: &str, text: &str) -> Parsed<()> {
                match name {
                    $(stringify!($name) => self.$name = Some($syntax.parse(text)?),)*
                    _ => return Err(format!("there is no such option; use {}", Self::NAMES.join(", "))),
                }
                Ok(())
            }

            /// Each option's name, and what a config file may give it.
            pub(crate) fn schemas() -> impl Iterator<Item = (&'static str, Schema)> {
                [$((stringify!($name), $syntax.schema(concat!($($doc),+)))),*].into_iter()
            }

            /// These options, with `fallback`'s where they are not set.
            pub(crate) fn or(self, fallback: Self) -> Self {
                Self { $($name: self.$name.or(fallback.$name),)* }
            }
        }
    };
}

// The host runs `notify` itself, so components never see it.
with_options!(given! {
    /// A command that gets the report on stdin [default: none]
    notify: () = () => Words, or_none(command(), Words::default()), "COMMAND";
});

/// An alias, since clap would read a `Vec` as a flag that repeats.
type Names = Vec<String>;

impl Options {
    /// What components are given. A judge's command line is the host's business, so they get
    /// only a name for it.
    pub(crate) fn resolved(&self) -> serde_json::Result<options::Options> {
        let judges = (1..=self.judges.as_ref().map_or(0, Vec::len)).map(|n| format!("judge {n}"));
        let shown = Self {
            judges: Some(judges.collect()),
            notify: None,
            budget_usd: self.budget_usd.filter(|it| it.is_finite()),
            budget_tokens: self.budget_tokens.filter(|&it| it < u64::MAX),
            ..self.clone()
        };
        options::Options::resolve(serde_json::from_value(serde_json::to_value(shown)?)?)
    }

    /// Brings them under a policy's ceilings. Returns the first that had asked for more.
    pub(crate) fn limit_to(&mut self, limits: &Limits) -> Option<String> {
        let mut excess = None;
        if let Some(most) = limits.budget_usd {
            let asked = self.budget_usd.unwrap_or(most);
            excess = (asked > most).then(|| format!("`budget_usd = {most}`"));
            self.budget_usd = Some(asked.min(most));
        }
        if let Some(most) = limits.concurrency.map(u32::from) {
            if self.concurrency > Some(most) {
                excess = Some(format!("`concurrency = {most}`"));
            }
            let asked = self.concurrency.unwrap_or(options::Options::default().concurrency);
            self.concurrency = Some(asked.min(most));
        }
        excess
    }

    /// Unsets what only the user may choose, and what would cost more or check less than they
    /// have chosen in `users`. Returns the names.
    pub(crate) fn drop_untrusted(&mut self, users: &Self) -> Vec<&'static str> {
        fn drop_higher<T: PartialOrd + Copy>(asked: &mut Option<T>, most: Option<T>) -> bool {
            asked.take_if(|asked| most.is_some_and(|most| *asked > most)).is_some()
        }
        fn drop_other<T: PartialEq>(asked: &mut Option<T>, chosen: &Option<T>) -> bool {
            asked.take_if(|asked| chosen.as_ref().is_some_and(|chosen| asked != chosen)).is_some()
        }
        let dropped = [
            ("approve=off", self.approve.take_if(|approve| !*approve).is_some()),
            // It lets agents write the user's checkout, with no gate.
            ("flow=plain", self.flow.take_if(|flow| flow == Flow::Plain.name()).is_some()),
            // It has set-up run and tests written before the user is asked.
            ("quick=on", self.quick.take_if(|quick| *quick).is_some()),
            ("quick=off", drop_other(&mut self.quick, &users.quick)),
            ("judges", self.judges.take().is_some()),
            ("notify", self.notify.take().is_some()),
            ("a higher budget_usd", drop_higher(&mut self.budget_usd, users.budget_usd)),
            ("a higher budget_tokens", drop_higher(&mut self.budget_tokens, users.budget_tokens)),
            ("a higher attempts", drop_higher(&mut self.attempts, users.attempts)),
            ("a higher max_rounds", drop_higher(&mut self.max_rounds, users.max_rounds)),
            ("a higher max_items", drop_higher(&mut self.max_items, users.max_items)),
            ("a higher concurrency", drop_higher(&mut self.concurrency, users.concurrency)),
            ("a higher deadline_min", drop_higher(&mut self.deadline_min, users.deadline_min)),
            ("critic=on", drop_higher(&mut self.critic, users.critic)),
            ("synthesize=on", drop_higher(&mut self.synthesize, users.synthesize)),
            ("plan_only=off", drop_other(&mut self.plan_only, &users.plan_only.filter(|on| *on))),
            ("another held_out", drop_other(&mut self.held_out, &users.held_out)),
            ("another mutation", drop_other(&mut self.mutation, &users.mutation)),
            ("another mutation_min", drop_other(&mut self.mutation_min, &users.mutation_min)),
            ("another verify", drop_other(&mut self.verify, &users.verify)),
            ("another verifier", drop_other(&mut self.verifier, &users.verifier)),
            ("another suite_at", drop_other(&mut self.suite_at, &users.suite_at)),
        ];
        dropped.into_iter().filter_map(|(name, was_set)| was_set.then_some(name)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_defaults_that_help_shows_are_the_ones_that_apply() {
        let mut stated = Options::default();
        let command = <Options as clap::Args>::augment_args(clap::Command::new("run"));
        for flag in command.get_arguments().filter(|flag| flag.get_id() != "project") {
            let help = flag.get_help().unwrap().to_string().replace("5 × concurrency", "40");
            if let Some((_, default)) = help.split_once("[default: ") {
                stated.set(flag.get_id().as_str(), default.trim_end_matches(']')).unwrap();
            }
        }
        assert_eq!(stated.concurrency, Some(8));
        assert_eq!(stated.resolved().unwrap(), options::Options::default());
        assert_eq!(Options::default().resolved().unwrap(), options::Options::default());
    }
}
