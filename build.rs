//! Names the engine by a digest of its source, so that no build reads what another has cached.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for input in ["src", "queries", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
        digest(Path::new(input), &mut hasher)?;
    }
    println!("cargo::rustc-env=BUGB_ENGINE={:016x}", hasher.finish());
    Ok(())
}

fn digest(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    path.hash(hasher);
    if path.is_dir() {
        let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        entries.sort();
        return entries.iter().try_for_each(|entry| digest(entry, hasher));
    }
    if path.is_file() {
        fs::read(path)?.hash(hasher);
    }
    Ok(())
}
