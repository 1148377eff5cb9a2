//! The one parser of `<!-- DES-NAME : VALUE -->`.

use std::borrow::Cow;

use serde::Serialize;

use super::ids::{ProjectId, StepId};

const OPEN: &str = "<!--";
const CLOSE: &str = "-->";
const PREFIX: &str = "DES-";

/// The markers of one prompt, as written. The first of each name counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Markers {
    pub validation: Option<String>,
    pub mode: Option<String>,
    pub project_id: Option<String>,
    pub step_id: Option<String>,
    pub project_root: Option<String>,
    /// nWave's way to say that a prompt which names a step is no DES task.
    pub enforcement: Option<String>,
}

/// A DES task whose ids are whole and well formed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DesTask {
    pub project: ProjectId,
    /// Only orchestrator mode may go without.
    pub step: Option<StepId>,
}

/// Why a DES task's ids cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("DES_MARKERS_INCOMPLETE: {0}")]
pub struct MarkerError(String);

impl Markers {
    pub fn parse(prompt: &str) -> Self {
        let mut markers = Self::default();
        for (name, value) in prompt.split_inclusive(CLOSE).filter_map(marker_at_end) {
            let slot = match name {
                "VALIDATION" => &mut markers.validation,
                "MODE" => &mut markers.mode,
                "PROJECT-ID" => &mut markers.project_id,
                "STEP-ID" => &mut markers.step_id,
                "PROJECT-ROOT" => &mut markers.project_root,
                "ENFORCEMENT" => &mut markers.enforcement,
                _ => continue,
            };
            slot.get_or_insert_with(|| value.to_owned());
        }
        markers
    }

    /// Whether the gates are on.
    pub fn is_required(&self) -> bool {
        self.validation.as_deref() == Some("required")
    }

    /// Whether the prompt's agent may write the execution log.
    pub fn is_orchestrator(&self) -> bool {
        self.mode.as_deref() == Some("orchestrator")
    }

    /// The task that the markers name; `None` if the prompt is not a DES task.
    pub fn task(&self) -> Result<Option<DesTask>, MarkerError> {
        if !self.is_required() {
            return Ok(None);
        }
        let lacks_step = self.step_id.is_none() && !self.is_orchestrator();
        let missing = |names| MarkerError(format!("{names} missing"));
        let project = match (&self.project_id, lacks_step) {
            (Some(project), false) => project,
            (Some(_), true) => return Err(missing("DES-STEP-ID")),
            (None, false) => return Err(missing("DES-PROJECT-ID")),
            (None, true) => return Err(missing("DES-PROJECT-ID, DES-STEP-ID")),
        };
        let project = project.parse().map_err(|cause| malformed("DES-PROJECT-ID", &cause))?;
        let step = self.step_id.as_deref().map(str::parse).transpose();
        let step = step.map_err(|cause| malformed("DES-STEP-ID", &cause))?;
        Ok(Some(DesTask { project, step }))
    }
}

fn malformed(marker: &str, cause: &crate::Error) -> MarkerError {
    MarkerError(format!("{marker} is malformed: {cause}"))
}

/// The name and value of the marker that `text` ends with. Working back from each `-->` reads
/// every byte once, however many comments are left open.
fn marker_at_end(text: &str) -> Option<(&str, &str)> {
    let (_, comment) = text.strip_suffix(CLOSE)?.rsplit_once(OPEN)?;
    let (name, value) = comment.trim_start().strip_prefix(PREFIX)?.split_once(':')?;
    let value = value.trim();
    is_value(value).then_some((name.trim_end(), value))
}

/// Whether `text` reads back as itself when it is written as a marker's value.
pub fn is_value(text: &str) -> bool {
    !(text.is_empty()
        || text.contains(char::is_whitespace)
        || text.contains(OPEN)
        || text.contains(CLOSE))
}

/// One marker on a line of its own.
pub fn line(name: &str, value: &str) -> String {
    format!("{OPEN} {PREFIX}{name} : {value} {CLOSE}\n")
}

/// `text` with a backslash in the opening of whatever could be read as a marker, which is how
/// Markdown quotes it. Other comments stay as they are.
pub fn defuse(text: &str) -> Cow<'_, str> {
    let Some((before, rest)) = text.split_once(OPEN) else {
        return text.into();
    };
    // Python's `\s`, which nWave's parser uses, also takes a few control characters.
    let is_space = |character: char| character.is_whitespace() || character.is_control();
    let mut safe = before.to_owned();
    for comment in rest.split(OPEN) {
        let is_marker = comment.trim_start_matches(is_space).starts_with(PREFIX);
        safe.push_str(if is_marker { r"<\!--" } else { OPEN });
        safe.push_str(comment);
    }
    safe.into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const REQUIRED: &str = "<!-- DES-VALIDATION : required -->";

    fn fault(markers: &str) -> String {
        Markers::parse(&format!("{REQUIRED}{markers}")).task().unwrap_err().to_string()
    }

    #[test]
    fn a_value_ends_at_the_first_close() {
        let markers =
            Markers::parse("<!--DES-STEP-ID:01-02--><!--DES-MODE:--><!--DES-PROJECT-ID:a-->");
        assert_eq!(markers.step_id.as_deref(), Some("01-02"));
        assert_eq!(markers.mode, None);
        assert_eq!(markers.project_id.as_deref(), Some("a"));
    }

    #[test]
    fn near_misses_are_not_markers() {
        for text in [
            "<!-- des-validation : required -->",
            "<!-- DES-VALIDATION required -->",
            "<!-- DES-VALIDATION : required now -->",
            "<!-- see DES-VALIDATION : required -->",
            "<!-- DES-VALIDATION : required",
            "DES-VALIDATION : required -->",
        ] {
            assert_eq!(Markers::parse(text), Markers::default(), "{text}");
        }
        assert_eq!(Markers::parse("<!-- DES-VALIDATION : Required -->").task(), Ok(None));
    }

    #[test]
    fn only_the_missing_ids_are_named() {
        assert_eq!(fault(""), "DES_MARKERS_INCOMPLETE: DES-PROJECT-ID, DES-STEP-ID missing");
        assert_eq!(fault(&line("PROJECT-ID", "a")), "DES_MARKERS_INCOMPLETE: DES-STEP-ID missing");
        assert_eq!(
            fault(&line("MODE", "orchestrator")),
            "DES_MARKERS_INCOMPLETE: DES-PROJECT-ID missing"
        );
    }

    #[test]
    fn a_malformed_id_gives_its_cause() {
        let ids = |project, step| fault(&(line("PROJECT-ID", project) + &line("STEP-ID", step)));
        assert!(ids("../up", "01-02").contains("DES-PROJECT-ID is malformed: `../up` is not"));
        assert!(ids("demo", "first").contains("DES-STEP-ID is malformed: `first` is not"));
    }

    /// Text made of the pieces that the grammar cares about.
    fn debris() -> impl Strategy<Value = String> {
        let piece = prop_oneof![
            "<!--|-->|<!|-|>|DES-|MODE|STEP-ID|:|orchestrator| |\n|\u{a0}|\u{1c}",
            "<!-- ?DES-(MODE|VALIDATION|PROJECT-ROOT) ?: ?[a-z]{1,3} ?-->",
            ".",
        ];
        prop::collection::vec(piece, 0..24).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 1024,
            rng_seed: RngSeed::Fixed(0xde5),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn white_space_does_not_matter(
            [a, b, c, d] in prop::array::uniform4("[ \t\r\n\u{a0}]{0,3}"),
            value in "[!-~é]{1,12}".prop_filter("one token", |value| is_value(value)),
            prose in "[^<]{0,12}",
        ) {
            let prompt = format!("{prose}<!--{a}DES-PROJECT-ROOT{b}:{c}{value}{d}-->{prose}");
            prop_assert_eq!(Markers::parse(&prompt).project_root, Some(value));
        }

        #[test]
        fn the_first_of_a_name_wins(rest in debris()) {
            let markers = Markers::parse(&(line("MODE", "first") + &rest));
            prop_assert_eq!(markers.mode.as_deref(), Some("first"));
        }

        #[test]
        fn nothing_before_a_marker_hides_it(before in debris()) {
            let markers = Markers::parse(&(before + &line("PROJECT-ID", "demo")));
            prop_assert_eq!(markers.project_id.as_deref(), Some("demo"));
        }

        #[test]
        fn defused_text_has_no_marker_and_loses_nothing(text in debris()) {
            let safe = defuse(&text);
            prop_assert_eq!(Markers::parse(&safe), Markers::default());
            prop_assert_eq!(safe.replace('\\', ""), text.replace('\\', ""));
        }
    }
}
