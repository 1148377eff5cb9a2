//! Any text is a card that survives being written again, or has a line at fault.
#![no_main]

use deepwork_sdk::plan::Card;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = Card::parse_dev("", text);
    match Card::parse("", text) {
        Ok(card) => assert_eq!(Card::parse("", &card.render()), Ok(card)),
        Err(fault) => assert!((1..=text.lines().count().max(1)).contains(&fault.line)),
    }
});
