//! What the supervisor keeps and saves does not grow with its history. `examples/cost.rs` times it.

use crate::world::*;

#[test]
fn the_state_and_the_writes_for_a_prompt_stay_bounded() {
    let mut world = World::with(|world| world.manners.narrate = false);
    let first = world.message("/ccr say the very first");
    world.deliver(first.clone());
    world.answer("main", "Done.");
    let cost_of = |world: &mut World, rounds: usize| {
        let before = world.seen.writes;
        (0..rounds).for_each(|_| world.round("main"));
        (world.seen.writes - before) / rounds
    };
    let young = cost_of(&mut world, 100);
    cost_of(&mut world, 2700);
    let old = cost_of(&mut world, 300);
    // Once full, each new receipt, message and settled request also removes an old one.
    assert!(old <= young + 8, "{young} writes became {old}");
    assert!(world.store.len() <= 5500 + 5500 + 1100 + 10, "{}", world.store.len());

    world.reboot();
    world.told();
    world.deliver(first);
    assert_eq!(world.told(), []);
    assert_has(world.texts().last().unwrap(), "too old for me to know");
}
