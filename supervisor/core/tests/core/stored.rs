//! What an earlier version saved must still load. `stored.tsv` holds shelf, key and body; add rows, and change none.

use crate::world::*;
use ccr_core::{SessionState, supervisor::State, table::Record};

fn saved() -> World {
    World::with(|world| {
        for row in include_str!("stored.tsv").lines() {
            let [shelf, key, body] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
            world.store.insert((shelf.into(), key.into()), body.into());
        }
    })
}

#[test]
fn the_first_stored_format_still_loads_and_carries_on() {
    let mut world = saved();
    assert_eq!(world.session("main").state, SessionState::Backoff);
    assert_has(&world.texts().concat(), "main is down");
    assert_eq!(world.open_ids().len(), 1);
    world.wait(secs(5));
    world.tries("main", push());
    assert_eq!(world.told().last(), Some(&allowed()));
}

#[test]
fn a_record_that_cannot_be_read_is_named() {
    for (shelf, advice) in [("sessions", "sessions entry \"main\": missing field"), ("moons", "newer ccr")] {
        let record = Record { shelf: shelf.into(), key: "\"main\"".into(), body: Some("{}".into()) };
        assert_has(&State::default().load(&record).unwrap_err().to_string(), advice);
    }
}
