//! One file of a snapshot, and why it may not be readable.

use std::path::PathBuf;
use std::sync::Arc;

use super::id::{HashKind, ObjectId};

/// A larger file is only ever read as a stream.
pub(super) const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("missing from the clone")]
    Missing,
    #[error("larger than {} MB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("a link, which is not followed")]
    Link,
    #[error("a repository of its own, which is not entered")]
    Submodule,
    #[error("not text")]
    Media,
    #[error("changed while it was being read")]
    Changed,
    #[error("unreadable: {0}")]
    Io(String),
}

impl From<std::io::Error> for ReadError {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error.to_string())
    }
}

#[derive(Clone, Debug)]
pub struct File {
    /// From the root, with `/` between its parts. A folder that cannot be entered is listed too, with a `/` at its end.
    pub path: String,
    /// Files with equal ids have equal content.
    pub id: ObjectId,
    pub(super) content: Content,
}

impl File {
    /// Its name says that it is an image, an archive or the like, so it is only searched for secrets.
    pub fn is_media(&self) -> bool {
        is_media(&self.path)
    }

    /// What a result about its content must be filed under beside its id. Only a bulky file on disk has one.
    pub fn stamp(&self) -> u128 {
        if let Content::Bulky { stamp, .. } = self.content { stamp } else { 0 }
    }

    pub fn is_link(&self) -> bool {
        matches!(self.content, Content::Link(_))
    }

    /// It is an editor's unsaved text, which is not worth keeping on disk.
    pub fn is_unsaved(&self) -> bool {
        matches!(self.content, Content::Buffer(_))
    }
}

pub(super) fn is_media(path: &str) -> bool {
    #[rustfmt::skip]
    const EXTENSIONS: [&str; 40] = [
        "png", "jpg", "jpeg", "gif", "webp", "avif", "ico", "icns", "bmp", "tiff", "psd", "pdf", "mp3", "mp4", "mov",
        "webm", "wav", "ogg", "woff", "woff2", "ttf", "otf", "eot", "zip", "gz", "tgz", "bz2", "xz", "7z", "jar", "whl",
        "so", "dll", "dylib", "exe", "wasm", "pyc", "mo", "docx", "xlsx",
    ];
    path.rsplit_once('.')
        .is_some_and(|(_, extension)| EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension)))
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    Blob,
    Disk {
        location: PathBuf,
        checksum: u64,
    },
    /// On disk, and too large or of too little use to hash on every run. `stamp` stands for its size and time.
    Bulky {
        location: PathBuf,
        stamp: u128,
        reason: ReadError,
    },
    Buffer(Arc<str>),
    /// With its target, unless that is the blob with its id.
    Link(Option<String>),
    Unreadable(ReadError),
}

/// A file that has no content to hash. Its id stands for the reason, and equals no blob's.
pub(super) fn unreadable(path: String, error: ReadError) -> File {
    let id = ObjectId::of_blob(format!("\0{error}").as_bytes(), HashKind::Sha256);
    File { path, id, content: Content::Unreadable(error) }
}

/// An entry of a tree or the index.
pub(super) fn stored_file(path: String, mode: &[u8], id: ObjectId) -> File {
    match mode {
        b"160000" => File { id, ..unreadable(path + "/", ReadError::Submodule) },
        b"120000" => File { path, id, content: Content::Link(None) },
        _ => File { path, id, content: Content::Blob },
    }
}
