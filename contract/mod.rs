//! The JSON that the host and the components exchange, defined once.
//!
//! `wit/` says which calls exist, and this says what their `json` values hold. Each role gets a
//! job from [`jobs`] and answers with a document. Those are built from [`plan`], [`commands`],
//! [`options`], [`documents`] and [`ids`]. [`card`] is the text that people edit on the board.
//!
//! The contract only grows. Every object keeps the keys that it does not know, and every set of
//! names that may grow has an `Other`, so a component passes on what a later deepwork adds. The
//! sets that decide what happens next, such as a verdict, are closed and never gain a value.
//!
//! The doc comments of these types become the descriptions in the published schemas, so they are
//! written for authors in any language.
//!
//! The host and the SDK each compile this folder through a link, so that both can be packaged
//! alone. All that it asks of them is `crate::Error::Invalid`.

/// Structs in which every key may be left out, and unknown keys are kept.
macro_rules! objects {
    ($($(#[$meta:meta])* pub struct $name:ident { $($fields:tt)* })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default, expecting = "a table of keys")]
        $(#[$meta])*
        pub struct $name {
            $($fields)*
            /// The keys that this version does not know.
            #[serde(flatten)]
            pub other: $crate::contract::OtherKeys,
        }
    )*};
}

/// Enums that are written in snake case, and that may gain values.
macro_rules! open_enums {
    ($($(#[$meta:meta])* pub enum $name:ident { $($variants:tt)* })*) => {
        closed_enums! { @ $($(#[$meta])* #[serde(expecting = "expected a name in quotes")] pub enum $name {
            $($variants)*
            /// A name that this version does not know.
            #[serde(untagged)]
            #[strum(default, transparent)]
            Other(String),
        })* }
    };
}

/// Enums that are written in snake case, and that never gain a value.
macro_rules! closed_enums {
    ($($(#[$meta:meta])* pub enum $name:ident $variants:tt)*) => {
        closed_enums! { @ $(#[derive(Copy)] $(#[$meta])* pub enum $name $variants)* }
    };
    (@ $($(#[$meta:meta])* pub enum $name:ident $variants:tt)*) => {$(
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[derive(strum::AsRefStr, strum::Display, strum::EnumIter, strum::EnumString)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        $(#[$meta])*
        pub enum $name $variants

        impl $name {
            /// As JSON spells it.
            pub fn name(&self) -> &str {
                self.as_ref()
            }

            /// The values that this version knows.
            pub fn known() -> impl Iterator<Item = Self> {
                <Self as strum::IntoEnumIterator>::iter().filter(|value| !value.name().is_empty())
            }
        }
    )*};
}

pub mod card;
pub mod commands;
pub mod documents;
pub mod ids;
pub mod jobs;
pub mod options;
pub mod plan;
pub mod words;

/// What an object holds besides the keys that have fields.
pub type OtherKeys = serde_json::Map<String, serde_json::Value>;

/// Has an object's schema demand `key`, which says nothing when it is left to its default.
fn requires(key: &'static str) -> impl FnMut(&mut schemars::Schema) {
    move |schema| {
        // As a job, the object lists every key already.
        schema.ensure_object().entry("required").or_insert_with(|| [key].into());
    }
}
