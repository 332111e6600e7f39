//! Finds free time among the bookings of one room on one day.

use super::{Slot, TimeOfDay};

/// The longest free stretches within `window`, earliest first. `taken` may overlap itself,
/// as a file edited by hand can.
pub fn gaps(window: Slot, taken: impl IntoIterator<Item = Slot>) -> Vec<Slot> {
    let mut taken: Vec<_> = taken.into_iter().filter(|slot| slot.overlaps(&window)).collect();
    taken.sort_by_key(|slot| slot.start);
    let mut free = Vec::new();
    let mut from = window.start;
    for slot in taken {
        free.extend(Slot::new(window.date, from, slot.start));
        from = from.max(slot.end);
    }
    free.extend(Slot::new(window.date, from, window.end));
    free
}

/// One slot as long as `wanted` from each gap that has room, nearest to its time of day first.
pub fn nearest(wanted: Slot, gaps: &[Slot]) -> Vec<Slot> {
    let (from, length) = (wanted.start.minutes(), wanted.minutes());
    let fit = |gap: &Slot| {
        let start = TimeOfDay::from_minutes(from.clamp(gap.start.minutes(), gap.end.minutes() - length))?;
        Slot::new(gap.date, start, start.plus(length)?)
    };
    let mut slots: Vec<_> = gaps.iter().filter(|gap| gap.minutes() >= length).filter_map(fit).collect();
    slots.sort_by_key(|slot| slot.start.minutes().abs_diff(from));
    slots
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn slot(start: u16, end: u16) -> Slot {
        let time = |minutes| TimeOfDay::from_minutes(minutes).unwrap();
        Slot::new(jiff::civil::date(2099, 12, 15), time(start), time(end)).unwrap()
    }

    fn any_slot() -> impl Strategy<Value = Slot> {
        (0..1440_u16, 1..300_u16).prop_map(|(start, length)| slot(start, (start + length).min(1440)))
    }

    #[test]
    fn the_nearest_slots_touch_the_booking_in_the_way() {
        let free = gaps(slot(0, 1440), [slot(600, 660), slot(720, 780), slot(810, 1440)]);
        assert_eq!(nearest(slot(640, 700), &free), [slot(660, 720), slot(540, 600)]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 64, failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_minute_is_in_a_gap_exactly_when_it_is_free(
            window in any_slot(),
            wanted in any_slot(),
            taken in prop::collection::vec(any_slot(), 0..8),
        ) {
            let free = gaps(window, taken.iter().copied());
            for minute in (0..1440).map(|minute| slot(minute, minute + 1)) {
                let is_free = window.overlaps(&minute) && !taken.iter().any(|slot| slot.overlaps(&minute));
                prop_assert_eq!(free.iter().any(|gap| gap.overlaps(&minute)), is_free);
            }
            for offer in nearest(wanted, &free) {
                prop_assert_eq!(offer.minutes(), wanted.minutes());
                prop_assert!(!taken.iter().any(|slot| slot.overlaps(&offer)));
            }
        }
    }
}
