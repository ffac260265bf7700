//! Files on disk, given the ids that git would give them.

use std::borrow::Cow;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::file::{Content, MAX_FILE_BYTES, is_media, unreadable};
use super::id::HashKind;
use super::{File, ObjectId, ReadError};

/// A file written this recently could change again with no change to its time, on a coarse clock.
const SETTLING_TIME: Duration = Duration::from_secs(2);

/// Remembers ids by size and time, so that an editor's repeated runs read only what changed.
#[derive(Default)]
pub(super) struct Hasher {
    known: Mutex<FxHashMap<PathBuf, (Stamp, Hashes)>>,
}

type Stamp = (u64, SystemTime);

/// Git's id, and a checksum that is far quicker to test again.
type Hashes = (ObjectId, u64);

impl Hasher {
    /// `None` if there is no file at `location`.
    pub fn file(&self, path: String, location: PathBuf, hash: HashKind) -> Option<File> {
        let id = match fs::symlink_metadata(&location) {
            Ok(metadata) if metadata.is_symlink() => match fs::read_link(&location) {
                Ok(target) => {
                    let id = ObjectId::of_blob(target.as_os_str().as_encoded_bytes(), hash);
                    return Some(File { path, id, content: Content::Link(Some(slashed(&target))) });
                }
                Err(error) => Err(error.into()),
            },
            Ok(metadata) if !metadata.is_file() => return None,
            Ok(metadata) if is_media(&path) => return Some(bulky(path, location, &metadata, ReadError::Media)),
            Ok(metadata) if metadata.len() > MAX_FILE_BYTES => {
                return Some(bulky(path, location, &metadata, ReadError::TooLarge));
            }
            Ok(metadata) => self.id(&location, &metadata, hash),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return None,
            Err(error) => Err(error.into()),
        };
        Some(match id {
            Ok((id, checksum)) => File { path, id, content: Content::Disk { location, checksum } },
            Err(error) => unreadable(path, error),
        })
    }

    fn id(&self, location: &Path, metadata: &fs::Metadata, hash: HashKind) -> Result<Hashes, ReadError> {
        let stamp = (metadata.len(), metadata.modified()?);
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, id)) = known().get(location).filter(|(then, _)| *then == stamp) {
            return Ok(id);
        }
        let settled = stamp.1.elapsed().is_ok_and(|age| age > SETTLING_TIME);
        let content = fs::read(location)?;
        let id = (ObjectId::of_blob(&content, hash), xxh3_64(&content));
        if settled {
            known().insert(location.to_owned(), (stamp, id));
        }
        Ok(id)
    }
}

/// A file that is known by its place, size and time, and not by its content.
pub(super) fn bulky(path: String, location: PathBuf, metadata: &fs::Metadata, reason: ReadError) -> File {
    let settled = metadata.modified().ok().filter(|time| time.elapsed().is_ok_and(|age| age > SETTLING_TIME));
    let version = format!("\0{location:?} {} {:?}", metadata.len(), settled.unwrap_or_else(SystemTime::now));
    let (id, stamp) = (ObjectId::of_blob(version.as_bytes(), HashKind::Sha256), xxh3_128(version.as_bytes()));
    File { path, id, content: Content::Bulky { location, stamp, reason } }
}

/// Refuses content that is no longer what was listed, since it would be cached under the wrong id.
pub(super) fn read_unchanged(location: &Path, checksum: u64) -> Result<Vec<u8>, ReadError> {
    let content = fs::read(location)?;
    if xxh3_64(&content) == checksum { Ok(content) } else { Err(ReadError::Changed) }
}

/// The files under a folder that its ignore files leave in, and the folders that could not be listed.
pub(super) fn walk(root: &Path) -> (Vec<PathBuf>, Vec<File>) {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.hidden(false).parents(false).ignore(false).git_global(false).require_git(false);
    walk.filter_entry(|entry| entry.file_name() != ".git");
    let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
    let (mut found, mut failed) = (Vec::new(), Vec::new());
    for entry in walk.build() {
        match entry {
            Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => {}
            Ok(entry) => found.push(relative(entry.path())),
            Err(ignore::Error::WithPath { path, err }) => {
                let reason = err.io_error().map_or_else(|| err.to_string(), |error| error.kind().to_string());
                failed.push(unreadable(format!("{}/", slashed(&relative(&path))), ReadError::Io(reason)));
            }
            // The rest are mistakes in ignore files, which leave more files in, never fewer.
            Err(_) => {}
        }
    }
    (found, failed)
}

pub(super) fn slashed(relative: &Path) -> String {
    name_from_git(relative.as_os_str().as_encoded_bytes()).replace(std::path::MAIN_SEPARATOR, "/")
}

/// Bytes that are not UTF-8 are spelled `%E9`, so that two names never become one.
pub(super) fn name_from_git(bytes: &[u8]) -> Cow<'_, str> {
    let spelled = |chunk: std::str::Utf8Chunk| {
        chunk.invalid().iter().fold(chunk.valid().to_owned(), |name, byte| format!("{name}%{byte:02X}"))
    };
    str::from_utf8(bytes).map_or_else(|_| bytes.utf8_chunks().map(spelled).collect(), Cow::Borrowed)
}

/// A path as git prints it.
pub(super) fn path_from_git(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}
