use bill::money::parse;

#[test]
fn an_amount_becomes_cents() {
    assert_eq!(parse("12.50"), Some(1250));
}

#[test]
fn anything_else_is_refused() {
    for text in ["", "12", "12.5", "-1.00", "1.+5", "a.bc"] {
        assert_eq!(parse(text), None, "{text}");
    }
}
