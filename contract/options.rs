//! The workflow's options and their defaults.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::OtherKeys;

open_enums! {
    /// Which workflow a run follows.
    #[derive(Default)]
    pub enum Flow {
        /// `dev` in a git repository when the plan changes files, else `plain`.
        #[default]
        Auto,
        /// Test first, with a commit per ticket.
        Dev,
        /// Work and check, with no commit.
        Plain,
    }

    /// Where dev tickets work.
    pub enum Isolation {
        /// Each in its own worktree.
        Ticket,
        /// All in the run's worktree.
        Shared,
    }

    /// When the next ticket starts.
    pub enum Schedule {
        /// As soon as a slot is free.
        Eager,
        /// When the whole wave has ended.
        Waves,
    }

    /// When the whole suite runs.
    pub enum SuiteAt {
        /// Before tickets land.
        Landing,
        /// After each round, on what has landed.
        Round,
    }

    /// How hard the verify opinion looks.
    #[derive(Default)]
    pub enum Verifier {
        /// Also probes what the result admits that it did not check.
        #[default]
        #[serde(rename = "deepwork-adversary")]
        #[strum(serialize = "deepwork-adversary")]
        Adversary,
        /// Checks the card's criteria.
        #[serde(rename = "deepwork-verifier")]
        #[strum(serialize = "deepwork-verifier")]
        Plain,
    }
}

/// Calls a macro with every option. A row has the name, the type and default that components
/// get, and then what the host needs to take it from a person: its type, syntax and placeholder.
macro_rules! with_options {
    ($then:ident! { $($more:tt)* }) => { $then! {
        /// Test first with a commit per ticket (dev), or work and check (plain) [default: auto]
        flow: Flow = Flow::Auto => String, one_of(Flow::known()), "auto|dev|plain";
        /// Ask about the design, the plan and the finish [default: on]
        approve: bool = true => bool, switch(), "on|off";
        /// End once the tickets are on the board [default: off]
        plan_only: bool = false => bool, switch(), "on|off";
        /// For a small change: one ticket, whose tests' author writes its card, and no plan,
        /// verify opinion or critic [default: off]
        quick: bool = false => bool, switch(), "on|off";
        /// A worktree per ticket, or one for all [default: ticket]
        isolation: Isolation = Isolation::Ticket
            => String, one_of(Isolation::known()), "ticket|shared";
        /// Fill a slot as soon as it is free, or wait for the whole wave [default: eager]
        schedule: Schedule = Schedule::Eager => String, one_of(Schedule::known()), "eager|waves";
        /// Run the whole suite before tickets land, or only after each round [default: landing]
        suite_at: SuiteAt = SuiteAt::Landing => String, one_of(SuiteAt::known()), "landing|round";
        /// Tickets at a time, 1 to 256 [default: 8]
        concurrency: u32 = 8 => u32, count(1..=256), "N";
        /// Rounds before the run ends [default: 3]
        max_rounds: u32 = 3 => u32, count(1..=1_000), "N";
        /// Attempts per ticket and round [default: 2]
        attempts: u32 = 2 => u32, count(1..=100), "N";
        /// Minutes that one phase may take [default: 20]
        deadline_min: f64 = 20.0 => f64, minutes(), "MINUTES";
        /// Have the `tests` phase write more tests, which the `code` phase cannot see [default: on]
        held_out: bool = true => bool, switch(), "on|off";
        /// Check that a ticket's tests notice wrong versions of its code [default: on]
        mutation: bool = true => bool, switch(), "on|off";
        /// Minutes that mutation may take per attempt. Without it: as long as the other gates
        /// took, and at least one
        mutation_min: Option<f64> = None => f64, minutes(), "MINUTES";
        /// Ask agents to verify and review; the gates hold either way [default: on]
        verify: bool = true => bool, switch(), "on|off";
        /// deepwork-adversary, which also probes what was left unchecked, or deepwork-verifier
        /// [default: deepwork-adversary]
        verifier: Verifier = Verifier::Adversary => String, one_of(Verifier::known()), "NAME";
        /// Comma-separated agents or models, whose majority replaces the verify opinion
        judges: Vec<String> = Vec::new() => Names, names(), "AGENTS";
        /// Ask before the end what the goal still needs [default: on]
        critic: bool = true => bool, switch(), "on|off";
        /// Merge the results of the plain flow into one report [default: on]
        synthesize: bool = true => bool, switch(), "on|off";
        /// The most tickets that a run makes for itself [default: 5 × concurrency]
        max_items: u32 = 8 * ITEMS_PER_SLOT => u32, count(1..=100_000), "N";
        /// Start no ticket or retry once this many US dollars are spent [default: none]
        budget_usd: Option<f64> = None => f64, or_none(amount(), f64::INFINITY), "USD";
        /// Start no ticket or retry once this many tokens are spent [default: none]
        budget_tokens: Option<u64> = None => u64, or_none(tokens(), u64::MAX), "N";
        $($more)*
        /// The project to file the tickets under [default: a new one]
        project: Option<String> = None => String, name(), "NAME";
        /// The release to file the tickets under
        release: Option<String> = None => String, name(), "NAME";
    } };
}
#[allow(unused_imports, reason = "only the host has flags")]
pub(crate) use with_options;

const ITEMS_PER_SLOT: u32 = 5;

macro_rules! resolved {
    ($($(#[$doc:meta])+ $name:ident: $type:ty = $default:expr => $_t:ty, $_p:expr, $_v:literal;)*) => {
        /// A run's options, with flags, config and defaults merged. Judges have only a name here,
        /// and a phase picks one by its index.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(default)]
        pub struct Options {
            $($(#[$doc])+ pub $name: $type,)*
            /// The keys that this version does not know.
            #[serde(flatten)]
            pub other: OtherKeys,
        }

        impl Default for Options {
            fn default() -> Self {
                Self { $($name: $default,)* other: OtherKeys::new() }
            }
        }
    };
}

with_options!(resolved! {});

impl Options {
    /// The options that are `given`, and the defaults of those that are absent or null.
    pub fn resolve(mut given: OtherKeys) -> serde_json::Result<Self> {
        given.retain(|_, value| !value.is_null());
        let has_max_items = given.contains_key("max_items");
        let mut options: Self = serde_json::from_value(given.into())?;
        if !has_max_items {
            options.max_items = options.concurrency.saturating_mul(ITEMS_PER_SLOT);
        }
        Ok(options)
    }
}
