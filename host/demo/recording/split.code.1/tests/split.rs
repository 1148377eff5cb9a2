use bill::share::split;

#[test]
fn no_cent_is_lost() {
    assert_eq!(split(100, 3), [33, 33, 33]);
}
