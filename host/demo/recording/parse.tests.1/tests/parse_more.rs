use bill::money::parse;

#[test]
fn any_amount_becomes_cents() {
    assert_eq!(parse("738.04"), Some(73804));
}
