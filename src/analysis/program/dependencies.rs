//! Which libraries the `package.json` files list. A run that asks about one is made again only if that one changes.

use rustc_hash::FxHashMap;

use super::manifests::Manifests;
use super::paths::ancestors;
use crate::analysis::domain::fingerprint;
use crate::analysis::domain::reads::{Read, Table};

pub struct Dependencies {
    /// By package, and by scope.
    listings: Table<String, Vec<Listing>>,
    /// Of all the listings.
    pub(super) fingerprint: u64,
}

#[derive(Hash)]
struct Listing {
    folder: String,
    /// The lowest major version that it allows. A scope has none.
    major: Option<u32>,
}

impl Dependencies {
    pub fn new(manifests: &Manifests) -> Self {
        let (mut listings, mut all) = (FxHashMap::<String, Vec<Listing>>::default(), 0);
        let mut packages: Vec<_> = manifests.packages().collect();
        packages.sort_by_key(|(folder, _)| *folder);
        for (folder, json) in packages {
            let lists = ["dependencies", "devDependencies"].into_iter().filter_map(|key| json[key].as_object());
            for (name, range) in lists.flatten() {
                let (major, scope) = (range.as_str().map(lowest_major), name.split_once('/').map(|(scope, _)| scope));
                all = fingerprint((all, folder, name, major));
                for (name, major) in [(name.as_str(), major)].into_iter().chain(scope.map(|scope| (scope, None))) {
                    listings.entry(name.to_owned()).or_default().push(Listing { folder: folder.to_owned(), major });
                }
            }
        }
        Self { listings: Table::new(Read::Dependency, listings), fingerprint: all }
    }

    pub(super) fn answer(&self, key: u64) -> u64 {
        self.listings.answer(key)
    }

    pub fn lists(&self, package: &str) -> bool {
        self.listings.get(package).is_some()
    }

    /// Whether a manifest above the file lists the package, or one under it as a scope.
    pub fn depends_on(&self, path: &str, package: &str) -> bool {
        self.above(path, package).next().is_some()
    }

    /// The lowest major version that the nearest manifest above the file which lists the package allows.
    pub fn major_version(&self, path: &str, package: &str) -> Option<u32> {
        self.above(path, package).find_map(|listing| listing.major)
    }

    fn above(&self, path: &str, package: &str) -> impl Iterator<Item = &Listing> {
        let listings = self.listings.get(package).map_or(&[][..], Vec::as_slice);
        ancestors(path).flat_map(move |folder| listings.iter().filter(move |listing| listing.folder == folder))
    }
}

/// A tag or a link to a workspace names no version, and is still a dependency.
fn lowest_major(range: &str) -> u32 {
    let mut numbers = range.trim_start_matches(['^', '~', '>', '=', 'v', ' ']).split(|c: char| !c.is_ascii_digit());
    numbers.next().and_then(|major| major.parse().ok()).unwrap_or(0)
}
