//! Writes into a project, whose links may have been planted by whoever wrote the checkout.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Component, Path};

use anyhow::{Context, Result, bail};

use super::Git;
use super::draft::Draft;

/// Replaces `root/relative` in one step, making its folders. It keeps an existing file's permissions and,
/// where the system allows, its owner. It refuses a path that leaves `root` or passes through a link below it.
pub fn write_atomically(root: &Path, relative: impl AsRef<Path>, content: &[u8]) -> Result<()> {
    write(root, relative.as_ref(), content, Kind::Kept)
}

/// The same for a file of the user's, which must keep its owner. Only root can give a new file away, so another
/// user's is written in place.
pub fn rewrite(root: &Path, relative: &str, content: &[u8]) -> Result<()> {
    write(root, Path::new(relative), content, Kind::Users)
}

/// The same for a file that the next run makes again, and so is not worth waiting for the disk.
pub fn write_remakable(root: &Path, relative: impl AsRef<Path>, content: &[u8]) -> Result<()> {
    write(root, relative.as_ref(), content, Kind::Remakable)
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Kept,
    Users,
    Remakable,
}

fn write(root: &Path, relative: &Path, content: &[u8], kind: Kind) -> Result<()> {
    replace(root, relative, content, kind).with_context(|| format!("cannot write {}", root.join(relative).display()))
}

fn replace(root: &Path, relative: &Path, content: &[u8], kind: Kind) -> Result<()> {
    let mut path = root.to_owned();
    let mut existing = None;
    for part in relative.components() {
        match part {
            Component::Normal(name) => path.push(name),
            Component::CurDir => continue,
            _ => bail!("it is outside {}", root.display()),
        }
        existing = match fs::symlink_metadata(&path) {
            Ok(metadata) if metadata.is_symlink() => bail!("{} is a link", path.display()),
            Ok(metadata) => Some(metadata),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error.into()),
        };
    }
    let folder = path.parent().context("it names no file")?;
    fs::create_dir_all(folder)?;
    let mut draft = Draft::shared(folder, ".bugb-")?;
    draft.write_all(content)?;
    if let Some(metadata) = existing {
        if take_owner(draft.file(), &metadata).is_err() && kind == Kind::Users {
            let mut file = fs::OpenOptions::new().write(true).open(&path)?;
            file.write_all(content)?;
            file.set_len(content.len() as u64)?;
            return Ok(file.sync_all()?);
        }
        draft.file().set_permissions(metadata.permissions())?;
    }
    Ok(if kind == Kind::Remakable { draft.commit_unsynced(&path) } else { draft.commit(&path) }?)
}

#[cfg(unix)]
fn take_owner(file: &fs::File, of: &fs::Metadata) -> std::io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};
    let own = file.metadata()?;
    if (own.uid(), own.gid()) == (of.uid(), of.gid()) { Ok(()) } else { fchown(file, Some(of.uid()), Some(of.gid())) }
}

#[cfg(not(unix))]
fn take_owner(_: &fs::File, _: &fs::Metadata) -> std::io::Result<()> {
    Ok(())
}

impl Git {
    /// Adds the lines to `info/exclude`, unless they are there.
    pub fn exclude_from_status(&self, exclusions: &str) -> Result<()> {
        let folder = self.common_dir().join("info");
        let path = folder.join("exclude");
        let append = || -> std::io::Result<()> {
            let present = match fs::read(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
                present => present?,
            };
            let present = String::from_utf8_lossy(&present);
            if exclusions.lines().all(|wanted| present.lines().any(|line| line == wanted)) {
                return Ok(());
            }
            let separator = if present.is_empty() || present.ends_with('\n') { "" } else { "\n" };
            fs::create_dir_all(&folder)?;
            fs::OpenOptions::new()
                .create(true)
                .append(true)
                .open(&path)?
                .write_all(format!("{separator}{exclusions}").as_bytes())
        };
        append().with_context(|| format!("cannot write {}", path.display()))
    }
}
