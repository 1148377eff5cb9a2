use super::*;
use crate::Error;
use crate::policy::{Grant, Role};
use crate::store::Store;

struct Fixture {
    _folder: tempfile::TempDir,
    person: Board,
    orchestrator: Board,
}

fn fixture() -> Fixture {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::at(folder.path());
    let grant = Grant::from(Role::Orchestrator);
    let edit = Edit { project: Some("Slugs".into()), ..titled("The run") };
    let run = Board::add_run(&store, &grant, &edit, |_, _| Ok(())).unwrap();
    Fixture {
        _folder: folder,
        person: Board::for_person(store.clone(), "user"),
        orchestrator: Board::for_component(store, run, grant),
    }
}

fn titled(title: &str) -> Edit {
    Edit { title: Some(title.into()), ..Edit::default() }
}

fn outcome(name: &str) -> Edit {
    Edit { outcome: Some(Some(name.into())), ..Edit::default() }
}

fn labelled(label: &str) -> Edit {
    Edit { add_labels: vec![label.into()], ..Edit::default() }
}

#[test]
fn an_outcome_replaces_the_last_and_keeps_peoples_labels() {
    let Fixture { person, orchestrator, .. } = &fixture();
    let item = orchestrator.add(&titled("One")).unwrap();
    assert_eq!(item.project.as_deref(), Some("Slugs"));
    orchestrator.edit(item.key, &outcome("failed")).unwrap();
    person.edit(item.key, &labelled("urgent")).unwrap();
    let verified = orchestrator.edit(item.key, &outcome("verified")).unwrap();
    assert_eq!(verified.labels, ["urgent", "verified"]);
    assert_eq!(person.get(item.key).unwrap(), verified);
}

#[test]
fn a_person_cannot_mark_a_ticket_verified() {
    let Fixture { person, .. } = &fixture();
    let key = person.add(&titled("Mine")).unwrap().key;
    for edit in [outcome("verified"), labelled("Verified"), labelled(RUN_LABEL)] {
        assert!(matches!(person.edit(key, &edit), Err(Error::Denied(_))));
    }
}

#[test]
fn components_stay_within_their_run_and_their_rights() {
    let Fixture { person, orchestrator, .. } = &fixture();
    let foreign = person.add(&titled("Mine")).unwrap().key;
    assert!(matches!(orchestrator.edit(foreign, &titled("Taken")), Err(Error::Denied(_))));
    assert!(matches!(orchestrator.comment(foreign, "hello"), Err(Error::Denied(_))));

    let item = orchestrator.add(&titled("One")).unwrap();
    let leads = orchestrator.handle(item).narrow(&Role::Lead.into());
    assert!(matches!(leads.apply(&outcome("verified")), Err(Error::Denied(_))));
    leads.comment("red is seen").unwrap();
    assert_eq!(leads.comments().unwrap()[0].author, "deepwork-lead");
}

#[test]
fn a_refused_edit_stores_none_of_its_parts() {
    let Fixture { person, .. } = &fixture();
    let before = person.add(&titled("Mine")).unwrap();
    let stale = Edit { expect_revision: Some(before.revision - 1), ..titled("New") };
    let moved = Edit { expect_lane: Some(Lane::Done), ..titled("New") };
    let empty_comment = Edit { comments: vec![" ".into()], ..titled("New") };
    let own_parent = Edit { parent: Some(Some(before.key)), ..titled("New") };
    for edit in [stale, moved, empty_comment, own_parent, titled(" \n")] {
        assert!(person.edit(before.key, &edit).is_err(), "{edit:?}");
        assert_eq!(person.get(before.key).unwrap(), before);
    }
}

#[test]
fn tickets_are_reordered() {
    let Fixture { person, orchestrator, .. } = &fixture();
    let [a, b, c] = ["a", "b", "c"].map(|title| orchestrator.add(&titled(title)).unwrap());
    let order_after = |key, place| {
        person.edit(key, &Edit { place: Some(place), ..Edit::default() }).unwrap();
        let items = person.list(&Filter { parent: a.parent, ..Filter::default() }).unwrap();
        items.iter().map(|ticket| ticket.title.as_str()).collect::<String>()
    };
    assert_eq!(order_after(c.key, Place::Before(b.key)), "acb");
    assert_eq!(order_after(a.key, Place::After(c.key)), "cab");
    assert_eq!(order_after(b.key, Place::First), "bca");
    assert_eq!(order_after(b.key, Place::Last), "cab");
}

#[test]
fn a_person_restores_a_deleted_ticket_before_changing_it() {
    let Fixture { person, orchestrator, .. } = &fixture();
    let key = orchestrator.add(&titled("One")).unwrap().key;
    let deleted = |deleted| Edit { deleted: Some(deleted), ..Edit::default() };
    person.edit(key, &deleted(true)).unwrap();
    let subtask = Edit { parent: Some(Some(key)), ..titled("Two") };
    let tries = || {
        let (edit, add) = (person.edit(key, &labelled("urgent")), person.add(&subtask));
        [edit.map(drop), add.map(drop), person.comment(key, "Hello")]
    };
    let deleted_again = person.edit(key, &Edit { deleted: Some(true), ..titled("New") });
    for refused in tries().into_iter().chain([deleted_again.map(drop)]) {
        assert!(refused.unwrap_err().to_string().contains("ticket restore KAN-2"));
    }
    orchestrator.comment(key, "It was removed").unwrap();
    person.edit(key, &deleted(false)).unwrap();
    assert!(tries().iter().all(Result::is_ok));
}
