#[test]
fn cents_have_two_digits() {
    assert_eq!(bill::money::format(1205), "12.05");
}
