//! One repository's objects and references. libgit2 answers where it can, and the `git` program where it cannot.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::{Context, Result, bail};

use super::file::MAX_FILE_BYTES;
use super::id::{HashKind, Kind};
use super::program::{ObjectReader, Program};
use super::{ObjectId, ReadError};

pub struct Git {
    pub(super) program: Program,
    pub(super) hash: HashKind,
    common_dir: PathBuf,
    /// `None` where libgit2 refuses the repository, as it does for reftable and SHA-256.
    library: Option<Library>,
    reader: Mutex<Option<ObjectReader>>,
    promisors: OnceLock<Vec<String>>,
}

struct Library {
    repository: Mutex<git2::Repository>,
    /// Opened apart from the repository, since only this can be shared between threads.
    objects: git2::Odb<'static>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub id: ObjectId,
    pub tree: ObjectId,
    pub parents: Vec<ObjectId>,
}

impl Git {
    /// The repository that holds `folder`, if one does.
    pub(super) fn discover(folder: &Path) -> Result<Option<Self>> {
        // Checking each object's hash would double the cost of reading it.
        git2::opts::strict_hash_verification(false);
        let is_set = |name: &&str| std::env::var_os(name).is_some();
        if ["GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_WORK_TREE"].iter().any(is_set) {
            return Self::with_program(folder);
        }
        let ceilings = std::env::var_os("GIT_CEILING_DIRECTORIES").unwrap_or_default();
        let opened =
            git2::Repository::open_ext(folder, git2::RepositoryOpenFlags::empty(), std::env::split_paths(&ceilings));
        // Git sets GIT_DIR for a linked worktree's hooks. Where it names another repository, git's rules apply.
        if let Some(named) = std::env::var_os("GIT_DIR")
            && opened.as_ref().ok().and_then(|found| found.path().canonicalize().ok())
                != Path::new(&named).canonicalize().ok()
        {
            return Self::with_program(Path::new("."));
        }
        match opened.and_then(Self::with_library) {
            Ok(git) => Ok(Some(git)),
            Err(_) if !folder.ancestors().any(|above| above.join(".git").exists() || above.join("HEAD").exists()) => {
                Ok(None)
            }
            Err(_) => Self::with_program(folder),
        }
    }

    fn with_library(repository: git2::Repository) -> Result<Self, git2::Error> {
        let common_dir = repository.commondir().to_owned();
        let objects = git2::Odb::new()?;
        objects.add_disk_alternate(&common_dir.join("objects").to_string_lossy())?;
        let work_tree = repository.workdir().map(|path| path.components().collect());
        Ok(Self {
            program: Program { git_dir: repository.path().to_owned(), work_tree },
            hash: HashKind::Sha1,
            common_dir,
            library: Some(Library { repository: Mutex::new(repository), objects }),
            reader: Mutex::default(),
            promisors: OnceLock::new(),
        })
    }

    fn with_program(folder: &Path) -> Result<Option<Self>> {
        let questions = ["--absolute-git-dir", "--git-common-dir", "--show-object-format", "--show-toplevel"];
        let mut command = Command::new("git");
        command.arg("rev-parse").args(questions).current_dir(folder).env("LC_ALL", "C");
        let output = command.output().context("this repository needs the git program, which cannot be run")?;
        let (answers, complaint) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        // In a bare repository git answers all but the last.
        let [git_dir, common_dir, format, ref work_tree @ ..] = answers.lines().collect::<Vec<_>>()[..] else {
            if complaint.contains("not a git repository (or any") {
                return Ok(None);
            }
            bail!("git cannot open the repository: {}", complaint.trim());
        };
        Ok(Some(Self {
            program: Program { git_dir: git_dir.into(), work_tree: work_tree.first().map(PathBuf::from) },
            hash: if format == "sha256" { HashKind::Sha256 } else { HashKind::Sha1 },
            common_dir: folder.join(common_dir),
            library: None,
            reader: Mutex::default(),
            promisors: OnceLock::new(),
        }))
    }

    /// The git directory that all worktrees share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// This worktree's part of it.
    pub fn own_dir(&self) -> &Path {
        &self.program.git_dir
    }

    pub(super) fn library(&self) -> Option<MutexGuard<'_, git2::Repository>> {
        self.library.as_ref().map(|library| library.repository.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Runs the `git` program in the project's root and returns what it printed.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.program.run(arguments, "")?).into_owned())
    }

    /// A git setting such as `user.name`.
    pub fn config(&self, name: &str) -> Result<Option<String>> {
        self.program.ask(&["config", "--get", name])
    }

    /// The commit that `revision` names, or `None` if this clone has no such commit.
    pub fn resolve(&self, revision: &str) -> Result<Option<Commit>> {
        let quick = self.library().and_then(|library| Some(library.revparse_single(revision).ok()?.id().into()));
        let id = match quick {
            Some(id) => Some(id),
            // The branch has no commit yet.
            None if revision == "HEAD" && self.library.is_some() => None,
            None => self
                .program
                .ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", revision])?
                .and_then(|hex| ObjectId::from_hex(&hex)),
        };
        id.map_or(Ok(None), |id| self.commit(id))
    }

    /// The commit that `id` is or tags, or `None` if it is another kind of object or is not here.
    pub fn commit(&self, mut id: ObjectId) -> Result<Option<Commit>> {
        loop {
            let (kind, content) = match self.object(id) {
                Err(ReadError::Missing) => return Ok(None),
                read => read.with_context(|| format!("cannot read object {id}"))?,
            };
            let field = |name: &'static str| {
                let header = content.split(|&byte| byte == b'\n').take_while(|line| !line.is_empty());
                header.filter_map(move |line| ObjectId::from_hex(str::from_utf8(line).ok()?.strip_prefix(name)?))
            };
            let damaged = || format!("object {id} is damaged");
            match kind {
                Kind::Tag => id = field("object ").next().with_context(damaged)?,
                Kind::Commit => {
                    let tree = field("tree ").next().with_context(damaged)?;
                    return Ok(Some(Commit { id, tree, parents: field("parent ").collect() }));
                }
                Kind::Tree | Kind::Blob => return Ok(None),
            }
        }
    }

    pub(super) fn kind(&self, id: ObjectId) -> Result<Kind, ReadError> {
        let quick = self.library.as_ref().and_then(|library| library.objects.read_header(id.to_oid().ok()?).ok());
        quick.map_or_else(|| Ok(self.read(id, 0)?.0), |(_, kind)| Ok(Kind::named(kind.str())))
    }

    /// A file's content, unless it is past the size limit.
    pub(super) fn blob(&self, id: ObjectId) -> Result<Vec<u8>, ReadError> {
        if let (Some(library), Ok(oid)) = (&self.library, id.to_oid())
            && library.objects.read_header(oid).is_ok_and(|(size, _)| size as u64 > MAX_FILE_BYTES)
        {
            return Err(ReadError::TooLarge);
        }
        let (_, content) = self.read(id, MAX_FILE_BYTES + 1)?;
        if content.len() as u64 > MAX_FILE_BYTES { Err(ReadError::TooLarge) } else { Ok(content) }
    }

    pub(super) fn object(&self, id: ObjectId) -> Result<(Kind, Vec<u8>), ReadError> {
        self.read(id, u64::MAX)
    }

    fn read(&self, id: ObjectId, limit: u64) -> Result<(Kind, Vec<u8>), ReadError> {
        match self.library.as_ref().map(|library| library.objects.read(id.to_oid()?)) {
            Some(Ok(object)) => return Ok((Kind::named(object.kind().str()), object.data().to_vec())),
            Some(Err(error)) if error.code() == git2::ErrorCode::NotFound => return Err(ReadError::Missing),
            _ => {}
        }
        let mut slot = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let mut reader = slot.take().map_or_else(|| ObjectReader::start(&self.program), Ok)?;
        // Some versions of git end at an object that a partial clone lacks, so a failed reader is not kept.
        let object = reader.read(id, limit).map_err(|_| ReadError::Missing)?;
        *slot = Some(reader);
        object.ok_or(ReadError::Missing)
    }

    /// In a partial clone, fetches those of `ids` that are not here. What it cannot get stays missing.
    pub(super) fn fetch_missing(&self, ids: impl Iterator<Item = ObjectId>) {
        let mut ids = ids.peekable();
        if ids.peek().is_none() || self.promisors().is_empty() {
            return;
        }
        let is_here = |id: &ObjectId| match (&self.library, id.to_oid()) {
            (Some(library), Ok(oid)) => library.objects.exists_ext(oid, git2::OdbLookupFlags::NO_REFRESH),
            _ => self.read(*id, 0).is_ok(),
        };
        let wanted: String = ids.filter(|id| !is_here(id)).map(|id| format!("{id}\n")).collect();
        let fetch = "-c fetch.negotiationAlgorithm=noop fetch --quiet --no-tags --no-write-fetch-head \
                     --recurse-submodules=no --filter=blob:none --stdin --";
        for remote in self.promisors() {
            let arguments: Vec<&str> = fetch.split_whitespace().chain([remote.as_str()]).collect();
            if wanted.is_empty() || self.program.run(&arguments, &wanted).is_ok() {
                return;
            }
        }
    }

    /// The remotes that a partial clone can fetch objects from.
    pub(super) fn promisors(&self) -> &[String] {
        self.promisors.get_or_init(|| {
            // Reading the file spares an ordinary repository a process.
            let settings = std::fs::read(self.common_dir.join("config")).unwrap_or_default();
            if memchr::memmem::find(&settings, b"promisor").is_none() {
                return Vec::new();
            }
            let listing = self.program.ask(&["config", "--get-regexp", r"^remote\..*\.promisor$"]).ok().flatten();
            let remote = |line: &str| Some(line.strip_prefix("remote.")?.strip_suffix(".promisor true")?.to_owned());
            listing.unwrap_or_default().lines().filter_map(remote).collect()
        })
    }
}
