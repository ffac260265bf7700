//! A project's files at one moment, wherever they are kept.

use std::io::{self, Read};
use std::sync::Arc;

use super::file::{Content, File, ReadError};
use super::{Git, ObjectId, disk};

#[derive(Clone, Default)]
pub struct Snapshot {
    files: Arc<Vec<File>>,
    git: Option<Arc<Git>>,
}

impl Snapshot {
    /// Of two files with one path, the first is kept.
    pub(super) fn new(mut files: Vec<File>, git: Option<Arc<Git>>) -> Self {
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup_by(|later, first| later.path == first.path);
        Self { files: Arc::new(files), git }
    }

    /// Every file, sorted by path.
    pub fn files(&self) -> &[File] {
        &self.files
    }

    pub fn file(&self, path: &str) -> Option<&File> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|index| &self.files[index])
    }

    /// The files whose paths start with `prefix`, such as `.bugb/decisions/`.
    pub fn under(&self, prefix: &str) -> &[File] {
        let rest = &self.files[self.files.partition_point(|file| file.path.as_str() < prefix)..];
        &rest[..rest.partition_point(|file| file.path.starts_with(prefix))]
    }

    pub fn read(&self, file: &File) -> Result<Vec<u8>, ReadError> {
        match &file.content {
            Content::Blob => {
                let git = self.git.as_ref().ok_or(ReadError::Missing)?;
                git.blob(file.id)
            }
            Content::Disk { location, checksum } => disk::read_unchanged(location, *checksum),
            Content::Buffer(text) => Ok(text.as_bytes().to_vec()),
            Content::Link(_) => Err(ReadError::Link),
            Content::Unreadable(reason) | Content::Bulky { reason, .. } => Err(reason.clone()),
        }
    }

    /// Gives `read` a file that [`Snapshot::read`] refuses for its size or kind.
    pub fn stream<T>(&self, file: &File, read: impl FnOnce(&mut dyn Read) -> io::Result<T>) -> Result<T, ReadError> {
        Ok(match (&file.content, &self.git) {
            (Content::Blob, Some(git)) => match git.blob(file.id) {
                Ok(bytes) => read(&mut &bytes[..])?,
                // libgit2 cannot give a packed object in pieces.
                Err(_) => git.program.stream(file.id, read)?,
            },
            (Content::Bulky { location, .. }, _) => read(&mut std::fs::File::open(location)?)?,
            _ => read(&mut &self.read(file)?[..])?,
        })
    }

    /// The contents that Git LFS keeps in this clone for those of the files that are its pointers.
    pub fn large_files(&self) -> Self {
        let folder = self.git.as_ref().map(|git| git.common_dir().join("lfs/objects")).filter(|it| it.is_dir());
        let Some(folder) = folder else { return Self::default() };
        let content = |file: &File| {
            let pointer = String::from_utf8(self.read(file).ok()?).ok()?;
            let fields = pointer.strip_prefix("version https://git-lfs.github.com/spec/")?;
            let id = ObjectId::from_hex(fields.lines().find_map(|line| line.strip_prefix("oid sha256:"))?)?.to_string();
            let location = folder.join(&id[..2]).join(&id[2..4]).join(&id);
            let metadata = location.metadata().ok()?;
            Some(disk::bulky(file.path.clone(), location, &metadata, ReadError::TooLarge))
        };
        Self::new(self.files.iter().filter_map(content).collect(), None)
    }

    /// The path that a link holds.
    pub fn link_target(&self, file: &File) -> Option<String> {
        let Content::Link(target) = &file.content else { return None };
        target.clone().or_else(|| String::from_utf8(self.git.as_ref()?.blob(file.id).ok()?).ok())
    }

    /// The text of a file that people write, such as settings, or `None` if there is no such file.
    pub fn text(&self, path: &str) -> anyhow::Result<Option<String>> {
        let Some(file) = self.file(path) else { return Ok(None) };
        self.prefetch([file].into_iter());
        let bytes = self.read(file).map_err(|error| anyhow::anyhow!("cannot read {path}: {error}"))?;
        Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
    }

    /// Whether it is in a partial clone, where what cannot be read now may be fetched later.
    pub fn may_lack_files(&self) -> bool {
        self.git.as_ref().is_some_and(|git| !git.promisors().is_empty())
    }

    /// Gets from a partial clone's remote, in one request, those of `files` that it lacks.
    pub fn prefetch<'a>(&self, files: impl Iterator<Item = &'a File>) {
        if let Some(git) = &self.git {
            git.fetch_missing(files.filter(|file| matches!(file.content, Content::Blob)).map(|file| file.id));
        }
    }
}
