//! Writes into a project, whose links may have been planted by whoever wrote the checkout.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Component, Path};

use anyhow::{Context, Result, bail};

/// Replaces `root/relative` in one step, making its folders. It keeps an existing file's permissions,
/// and refuses a path that leaves `root` or passes through a link below it.
pub fn write_atomically(root: &Path, relative: impl AsRef<Path>, content: &[u8]) -> Result<()> {
    let target = root.join(&relative);
    write(root, relative.as_ref(), content).with_context(|| format!("cannot write {}", target.display()))
}

fn write(root: &Path, relative: &Path, content: &[u8]) -> Result<()> {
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
    // Opened by hand so that the user's umask applies, where a temporary file would be private.
    let mut temporary = tempfile::Builder::new().prefix(".bugb-").make_in(folder, |path| fs::File::create_new(path))?;
    temporary.write_all(content)?;
    if let Some(metadata) = existing {
        temporary.as_file().set_permissions(metadata.permissions())?;
    }
    temporary.persist(&path).map_err(|failure| failure.error)?;
    Ok(())
}
