use bill::settle;

#[test]
fn each_person_gets_an_amount() {
    assert_eq!(settle("10.00", 3).unwrap(), ["3.34", "3.33", "3.33"]);
}

#[test]
fn a_bill_that_is_no_amount_is_refused() {
    assert_eq!(settle("ten", 3), None);
}
