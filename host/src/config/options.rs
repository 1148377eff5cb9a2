//! The options of `run` and `resume`. Each is a flag, a config key and an `args:` word, and is
//! defined once, here.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Words;
use crate::policy::Limits;

type Parsed<T> = Result<T, String>;

macro_rules! options {
    ($($(#[doc = $doc:literal])+ $name:ident: $type:ty = $parse:expr, $value:literal;)*) => {
        /// Workflow options from one source. What is `None` is left to the sources below it.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
        #[command(next_help_heading = "Workflow options")]
        #[serde(default)]
        #[non_exhaustive]
        pub struct Options {
            $(
                $(#[doc = $doc])+
                #[arg(long, value_name = $value, value_parser = $parse)]
                pub $name: Option<$type>,
            )*
        }

        impl Options {
            pub(crate) const NAMES: &[&str] = &[$(stringify!($name)),*];

            /// Sets an option from text, as a flag would.
            pub fn set(&mut self, name: &str, text: &str) -> Parsed<()> {
                match name {
                    $(stringify!($name) => self.$name = Some($parse(text)?),)*
                    _ => return Err(format!("there is no such option; use {}", Self::NAMES.join(", "))),
                }
                Ok(())
            }

            /// These options, with `fallback`'s where they are not set.
            pub(crate) fn or(self, fallback: Self) -> Self {
                Self { $($name: self.$name.or(fallback.$name),)* }
            }
        }
    };
}

options! {
    /// Test first with a commit per ticket (dev), or work and check (plain) [default: auto]
    flow: String = one_of(&["auto", "dev", "plain"]), "auto|dev|plain";
    /// Ask about the design, the plan and the finish [default: on]
    approve: bool = switch, "on|off";
    /// End once the tickets are on the board [default: off]
    plan_only: bool = switch, "on|off";
    /// A worktree per ticket, or one for all [default: ticket]
    isolation: String = one_of(&["ticket", "shared"]), "ticket|shared";
    /// Fill a slot as soon as it is free, or wait for the whole wave [default: eager]
    schedule: String = one_of(&["eager", "waves"]), "eager|waves";
    /// Run the whole suite before tickets land, or only after each round [default: landing]
    suite_at: String = one_of(&["landing", "round"]), "landing|round";
    /// Tickets at a time, 1 to 256 [default: 8]
    concurrency: u32 = count(1..=256), "N";
    /// Rounds before the run ends [default: 3]
    max_rounds: u32 = count(1..=1_000), "N";
    /// Attempts per ticket and round [default: 2]
    attempts: u32 = count(1..=100), "N";
    /// Minutes that one phase may take [default: 20]
    deadline_min: f64 = minutes, "MINUTES";
    /// Ask agents to verify and review; the gates hold either way [default: on]
    verify: bool = switch, "on|off";
    /// deepwork-adversary, which also probes what was left unchecked, or deepwork-verifier
    /// [default: deepwork-adversary]
    verifier: String = one_of(&["deepwork-adversary", "deepwork-verifier"]), "NAME";
    /// Comma-separated agents or models, whose majority replaces the verify opinion
    judges: Names = names, "AGENTS";
    /// Ask before the end what the goal still needs [default: on]
    critic: bool = switch, "on|off";
    /// Merge the results of the plain flow into one report [default: on]
    synthesize: bool = switch, "on|off";
    /// The most tickets that a run makes for itself [default: 5 × concurrency]
    max_items: u32 = count(1..=100_000), "N";
    /// Start no ticket or retry once this many US dollars are spent [default: none]
    budget_usd: f64 = or_none(amount, f64::INFINITY), "USD";
    /// Start no ticket or retry once this many tokens are spent [default: none]
    budget_tokens: u64 = or_none(tokens, u64::MAX), "N";
    /// A command that gets the report on stdin [default: none]
    notify: Words = or_none(str::parse, Words::default()), "COMMAND";
    /// The project to file the tickets under [default: a new one]
    project: String = name, "NAME";
    /// The release to file the tickets under
    release: String = name, "NAME";
}

/// An alias, since clap would read a `Vec` as a flag that repeats.
type Names = Vec<String>;

const DEFAULT_CONCURRENCY: u32 = 8;
const DEFAULT_DEADLINE_MIN: f64 = 20.0;

impl Options {
    /// How long one phase may take.
    pub(crate) fn phase_deadline(&self) -> std::time::Duration {
        std::time::Duration::from_secs_f64(self.deadline_min.unwrap_or(DEFAULT_DEADLINE_MIN) * 60.0)
    }

    /// What components are given: every key, with the defaults filled in. A judge's command
    /// line is the host's business, so they get only a name for it.
    pub(crate) fn for_components(&self) -> Value {
        let concurrency = self.concurrency.unwrap_or(DEFAULT_CONCURRENCY);
        let judges = (1..=self.judges.as_ref().map_or(0, Vec::len)).map(|n| format!("judge {n}"));
        json!({
            "flow": self.flow.as_deref().unwrap_or("auto"),
            "approve": self.approve.unwrap_or(true),
            "plan_only": self.plan_only.unwrap_or(false),
            "isolation": self.isolation.as_deref().unwrap_or("ticket"),
            "schedule": self.schedule.as_deref().unwrap_or("eager"),
            "suite_at": self.suite_at.as_deref().unwrap_or("landing"),
            "concurrency": concurrency,
            "max_rounds": self.max_rounds.unwrap_or(3),
            "attempts": self.attempts.unwrap_or(2),
            "deadline_min": self.deadline_min.unwrap_or(DEFAULT_DEADLINE_MIN),
            "verify": self.verify.unwrap_or(true),
            "verifier": self.verifier.as_deref().unwrap_or("deepwork-adversary"),
            "judges": judges.collect::<Vec<_>>(),
            "critic": self.critic.unwrap_or(true),
            "synthesize": self.synthesize.unwrap_or(true),
            "max_items": self.max_items.unwrap_or(5 * concurrency),
            "budget_usd": self.budgets().0,
            "budget_tokens": self.budgets().1,
            "project": self.project,
            "release": self.release,
        })
    }

    /// The budget in dollars and that in tokens.
    pub(crate) fn budgets(&self) -> (Option<f64>, Option<u64>) {
        (
            self.budget_usd.filter(|it| it.is_finite()),
            self.budget_tokens.filter(|&it| it < u64::MAX),
        )
    }

    /// Brings them under a policy's ceilings. Returns the first that had asked for more.
    pub(crate) fn limit_to(&mut self, limits: &Limits) -> Option<String> {
        let mut excess = None;
        if let Some(most) = limits.budget_usd {
            let asked = self.budget_usd.unwrap_or(most);
            excess = (asked > most).then(|| format!("`budget_usd = {most}`"));
            self.budget_usd = Some(asked.min(most));
        }
        if let Some(most) = limits.concurrency {
            if self.concurrency > Some(most) {
                excess = Some(format!("`concurrency = {most}`"));
            }
            self.concurrency = Some(self.concurrency.unwrap_or(DEFAULT_CONCURRENCY).min(most));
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
            ("flow=plain", self.flow.take_if(|flow| flow == "plain").is_some()),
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
            ("another verify", drop_other(&mut self.verify, &users.verify)),
            ("another verifier", drop_other(&mut self.verifier, &users.verifier)),
            ("another suite_at", drop_other(&mut self.suite_at, &users.suite_at)),
        ];
        dropped.into_iter().filter_map(|(name, was_set)| was_set.then_some(name)).collect()
    }
}

/// Reads `none` as a value, so that it overrides what a lower source has set.
fn or_none<T: Clone>(parse: fn(&str) -> Parsed<T>, none: T) -> impl Fn(&str) -> Parsed<T> + Clone {
    move |text| {
        if text.trim().eq_ignore_ascii_case("none") { Ok(none.clone()) } else { parse(text) }
    }
}

fn switch(text: &str) -> Parsed<bool> {
    match text.trim().to_lowercase().as_str() {
        "on" | "true" => Ok(true),
        "off" | "false" => Ok(false),
        _ => Err("use `on` or `off`".into()),
    }
}

fn one_of(choices: &'static [&'static str]) -> impl Fn(&str) -> Parsed<String> + Clone {
    move |text| {
        let choice = choices.iter().find(|choice| choice.eq_ignore_ascii_case(text.trim()));
        choice.map(|&choice| choice.into()).ok_or(format!("use one of {}", choices.join(", ")))
    }
}

fn count(range: RangeInclusive<u32>) -> impl Fn(&str) -> Parsed<u32> + Clone {
    move |text| {
        let number = text.trim().parse().ok().filter(|number| range.contains(number));
        number.ok_or(format!("use a whole number from {} to {}", range.start(), range.end()))
    }
}

fn tokens(text: &str) -> Parsed<u64> {
    let number = text.trim().parse().ok().filter(|&number| number > 0);
    number.ok_or("use a whole number above 0".into())
}

fn amount(text: &str) -> Parsed<f64> {
    let number = text.trim().parse().ok().filter(|n: &f64| n.is_finite() && *n > 0.0);
    number.ok_or("use a number above 0, such as 2.5".into())
}

fn minutes(text: &str) -> Parsed<f64> {
    const WEEK: f64 = 7.0 * 24.0 * 60.0;
    let number = amount(text).ok().filter(|&minutes| minutes <= WEEK);
    number.ok_or(format!("use minutes above 0 and up to {WEEK}, such as 0.5"))
}

fn name(text: &str) -> Parsed<String> {
    Some(crate::text::one_line(text)).filter(|name| !name.is_empty()).ok_or("give a name".into())
}

fn names(text: &str) -> Parsed<Names> {
    let names = text.split(',').map(str::trim).filter(|name| !["", "none"].contains(name));
    Ok(names.map(str::to_owned).collect())
}
