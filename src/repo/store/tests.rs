use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::*;

const BOUND: u64 = 64 << 10;

fn open(folder: &TempDir, engine: &'static str) -> Store {
    Store::at(Place { folder: folder.path().to_owned(), engine, max_bytes: BOUND })
}

fn key(number: u32) -> Key {
    Key::of(&[&number.to_le_bytes()])
}

fn value(number: u32, length: usize) -> Vec<u8> {
    number.to_le_bytes().into_iter().cycle().take(length).collect()
}

fn run_that_puts(folder: &TempDir, numbers: std::ops::Range<u32>, length: usize) {
    let store = open(folder, "one");
    numbers.for_each(|number| store.put(key(number), &value(number, length)));
    store.flush();
}

fn files(folder: &TempDir) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn many_runs_leave_few_packs_and_lose_nothing() {
    let folder = TempDir::new().unwrap();
    (0..100).for_each(|number| run_that_puts(&folder, number..number + 1, number as usize));
    assert!(files(&folder).len() <= MAX_PACKS);
    let store = open(&folder, "one");
    (0..100).for_each(|number| assert_eq!(store.get(key(number)), Some(value(number, number as usize))));
}

#[test]
fn the_size_is_bounded_and_what_is_in_use_stays() {
    let folder = TempDir::new().unwrap();
    run_that_puts(&folder, 0..1, 500);
    for number in 1..200 {
        let store = open(&folder, "one");
        assert_eq!(store.get(key(0)), Some(value(0, 500)));
        store.put(key(number), &value(number, 3000));
        store.flush();
        assert!(store.get(key(number)).is_some());
        assert!(files(&folder).iter().map(|path| path.metadata().unwrap().len()).sum::<u64>() <= BOUND);
    }
    assert_eq!(open(&folder, "one").get(key(1)), None);
}

#[test]
fn one_huge_run_stays_within_the_bound() {
    let folder = TempDir::new().unwrap();
    run_that_puts(&folder, 0..100, 3000);
    assert!(files(&folder).iter().map(|path| path.metadata().unwrap().len()).sum::<u64>() <= BOUND);
}

#[test]
fn another_version_reads_nothing_and_its_packs_are_evicted_but_no_other_file() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("notes.txt"), "mine").unwrap();
    run_that_puts(&folder, 0..10, 3000);
    assert_eq!(open(&folder, "two").get(key(0)), None);
    for number in 0..30 {
        let store = open(&folder, "two");
        store.put(key(number), &value(number, 3000));
        store.flush();
    }
    assert!(!files(&folder).iter().any(|path| name_starts_with(path, "one")));
    assert!(folder.path().join("notes.txt").exists());
}

#[test]
fn a_killed_runs_pack_is_never_read_and_is_removed_later() {
    let folder = TempDir::new().unwrap();
    let killed = open(&folder, "one");
    killed.put(key(1), &value(1, 100));
    std::mem::forget(killed);
    assert_eq!(open(&folder, "one").get(key(1)), None);
    let [left] = &files(&folder)[..] else { panic!("one unfinished pack is left") };
    let long_ago = SystemTime::now() - ABANDONED_AFTER * 2;
    fs::File::options().write(true).open(left).unwrap().set_modified(long_ago).unwrap();
    run_that_puts(&folder, 2..3, 100);
    assert!(!left.exists());
}

#[test]
fn runs_at_once_never_read_a_wrong_value() {
    let folder = TempDir::new().unwrap();
    let run = |number: u32| {
        let store = open(&folder, "one");
        for known in 0..60 {
            assert!(store.get(key(known)).is_none_or(|read| read == value(known, 2000)));
        }
        store.put(key(number), &value(number, 2000));
        store.flush();
    };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| (0..60).for_each(run)))));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn damage_is_a_miss_that_the_next_run_mends(at: prop::sample::Index, flip in 1..=255u8, truncate: bool) {
        let folder = TempDir::new().unwrap();
        run_that_puts(&folder, 0..5, 40);
        let path = &files(&folder)[0];
        let mut bytes = fs::read(path).unwrap();
        let at = at.index(bytes.len());
        if truncate { bytes.truncate(at) } else { bytes[at] ^= flip }
        fs::write(path, bytes).unwrap();

        let store = open(&folder, "one");
        let missed: Vec<u32> = (0..5).filter(|&number| store.get(key(number)).is_none()).collect();
        prop_assert!(!missed.is_empty());
        missed.iter().for_each(|&number| store.put(key(number), &value(number, 40)));
        store.flush();
        for number in 0..5 {
            prop_assert_eq!(store.get(key(number)), Some(value(number, 40)));
        }
    }
}
