use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::*;

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    /// Files grow in any order and are cut at any byte, and each scan is a new start with other piece and batch sizes.
    #[test]
    fn any_split_into_appends_and_restarts_gives_the_same_totals(
        seed: u64,
        steps in prop::collection::vec((any::<Index>(), 1..9000_usize, 200..20_000_u64, 1..30_usize), 0..25),
    ) {
        let mut files = Vec::new();
        let shape = history::Shape { seed, bytes: 60_000, session_bytes: 6000, output_bytes: 100 };
        let truth = history::generate(shape, |name, text| files.push((name, format!("damage\n{text}").into_bytes())));
        let (whole, split) = (Scratch::new(), Scratch::new());
        files.iter().for_each(|(name, bytes)| whole.append(name, bytes));
        for (file, bytes, piece_bytes, batch) in steps {
            let (name, rest) = file.get_mut(&mut files);
            split.append(name, rest.drain(..bytes.min(rest.len())).as_slice());
            split.plan().run_in(piece_bytes, batch, &mut split.store(), |_| ()).unwrap();
        }
        files.iter().for_each(|(name, rest)| split.append(name, rest));

        let (whole, split) = (whole.report(), split.report());
        let expected: [u64; 4] = std::array::from_fn(|kind| truth.values().map(|counts| counts[kind]).sum());
        prop_assert_eq!(four_counts(&split.total), expected);
        prop_assert_eq!(serde_json::to_value(split.days).unwrap(), serde_json::to_value(whole.days).unwrap());
        prop_assert_eq!(split.skipped_lines, files.len() as u64);
    }
}
