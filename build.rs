//! Names the engine by a digest of its source, so that no build reads what another has cached, and prepares the models.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for input in ["src", "queries", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
        digest(Path::new(input), &mut hasher)?;
    }
    println!("cargo::rustc-env=BUGB_ENGINE={:016x}", hasher.finish());
    ["python", "javascript"].into_iter().try_for_each(prepare_models)
}

/// Writes each model file as one line of JSON, which every push reads much faster than it would the TOML.
fn prepare_models(language: &str) -> io::Result<()> {
    let mut lines = String::new();
    for path in listed(&Path::new("queries/models").join(language))? {
        let mistake = |error| io::Error::other(format!("{}: {error}", path.display()));
        let model: toml::Table = toml::from_str(&fs::read_to_string(&path)?).map_err(mistake)?;
        lines += &serde_json::to_string(&(&path, model))?;
        lines.push('\n');
    }
    let folder = env::var_os("OUT_DIR").expect("Cargo names a folder for what a build script makes");
    fs::write(Path::new(&folder).join(format!("{language}.jsonl")), lines)
}

fn listed(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn digest(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    path.hash(hasher);
    if path.is_dir() {
        return listed(path)?.iter().try_for_each(|entry| digest(entry, hasher));
    }
    if path.is_file() {
        fs::read(path)?.hash(hasher);
    }
    Ok(())
}
