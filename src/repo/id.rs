//! Git's object ids, under either hash function.

use std::fmt;

use sha2::{Digest, Sha256};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HashKind {
    Sha1,
    Sha256,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    bytes: [u8; 32],
    length: u8,
}

impl ObjectId {
    pub fn from_bytes(raw: &[u8]) -> Option<Self> {
        let mut bytes = [0; 32];
        bytes.get_mut(..raw.len())?.copy_from_slice(raw);
        matches!(raw.len(), 20 | 32).then_some(Self { bytes, length: raw.len() as u8 })
    }

    pub fn from_hex(hex: &str) -> Option<Self> {
        let digit = |byte: u8| char::from(byte).to_digit(16);
        let byte = |pair: &[u8]| Some((digit(pair[0])? << 4 | digit(*pair.get(1)?)?) as u8);
        Self::from_bytes(&hex.as_bytes().chunks(2).map(byte).collect::<Option<Vec<u8>>>()?)
    }

    /// The id that git would give this content, so that a file on disk shares its commit's cache entry.
    pub(super) fn of_blob(content: &[u8], hash: HashKind) -> Self {
        match hash {
            HashKind::Sha1 => {
                git2::Oid::hash_object(git2::ObjectType::Blob, content).expect("hashing memory cannot fail").into()
            }
            HashKind::Sha256 => {
                let digest = Sha256::new().chain_update(format!("blob {}\0", content.len())).chain_update(content);
                Self { bytes: digest.finalize().into(), length: 32 }
            }
        }
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..usize::from(self.length)]
    }

    pub fn is_zero(&self) -> bool {
        self.bytes == [0; 32]
    }

    pub fn short(&self) -> String {
        self.to_string()[..8].to_owned()
    }

    pub(super) fn to_oid(self) -> Result<git2::Oid, git2::Error> {
        git2::Oid::from_bytes(self.as_bytes())
    }
}

impl From<git2::Oid> for ObjectId {
    fn from(oid: git2::Oid) -> Self {
        Self::from_bytes(oid.as_bytes()).expect("libgit2's ids have a length that git knows")
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_bytes().iter().try_for_each(|byte| write!(formatter, "{byte:02x}"))
    }
}

impl fmt::Debug for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Commit,
    Tree,
    Blob,
    Tag,
}

impl Kind {
    pub fn named(name: &str) -> Self {
        match name {
            "commit" => Self::Commit,
            "tree" => Self::Tree,
            "tag" => Self::Tag,
            _ => Self::Blob,
        }
    }
}
