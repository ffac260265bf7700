//! Finds the rows that a project has written for its own functions.

use ustr::{Ustr, UstrMap};

use super::names::{CALL, Pattern, States, Trie};
use super::spelling::OwnRow;

/// A function, a class or a variable of a module, by where it is declared.
#[derive(Clone, Copy)]
pub struct Declared<'d> {
    pub path: &'d str,
    pub class: Option<Ustr>,
    pub name: Ustr,
}

impl Declared<'_> {
    /// The name by which a row finds it. Whatever a script exports as a whole is its `default`.
    pub fn word(&self) -> Ustr {
        match (self.name.as_str(), self.class) {
            ("exports", _) => "default".into(),
            ("__call__", Some(class)) => class,
            _ => self.name,
        }
    }

    /// As a row should write it.
    pub fn spelling(&self) -> String {
        let class = self.class.filter(|class| *class != self.word());
        format!("{}:{}{}", self.path, class.map(|class| format!("{class}.")).unwrap_or_default(), self.word())
    }
}

/// The part of a row's name before any call, read as the end of a file's path and then a name in that file.
pub struct FunctionName {
    before: Vec<&'static str>,
    pub word: Ustr,
}

impl FunctionName {
    pub fn all_in(pattern: &Pattern) -> impl Iterator<Item = Self> {
        pattern.0.iter().filter_map(|steps| Self::of(steps))
    }

    fn of(steps: &[Ustr]) -> Option<Self> {
        let steps = Some(steps).filter(|steps| !steps.iter().any(|step| step.contains(':')))?;
        let head = steps.iter().take_while(|step| **step != *CALL);
        let mut before: Vec<_> = head.flat_map(|step| step.as_str().split('/')).collect();
        Some(Self { word: before.pop()?.into(), before })
    }

    /// Another name in the same place.
    pub fn with_word(&self, word: Ustr) -> Self {
        Self { before: self.before.clone(), word }
    }

    pub fn has_file(&self) -> bool {
        !self.before.is_empty()
    }

    pub fn fits(&self, declared: &Declared) -> bool {
        if self.word != declared.word() {
            return false;
        }
        let (stem, extension) = declared.path.rsplit_once('.').unwrap_or((declared.path, ""));
        let whole: Vec<&str> = stem.split(['/', '.']).collect();
        let package = whole.strip_suffix(&["__init__"]).or(whole.strip_suffix(&["index"])).unwrap_or(&whole);
        let in_file = |file: &[&str]| whole.ends_with(file) || package.ends_with(file);
        let is_class = |holder: &&str| declared.class.is_some_and(|class| class == *holder);
        match self.before.iter().rposition(|part| *part == extension).map(|at| self.before.split_at(at)) {
            // What holds a function that is no method is an object, whose name the function does not know.
            Some((file, [_, holders @ ..])) if in_file(file) => {
                declared.class.is_none() || holders.iter().all(is_class)
            }
            _ => {
                in_file(&self.before)
                    || self.before.split_last().is_some_and(|(holder, file)| is_class(holder) && in_file(file))
            }
        }
    }
}

/// It is empty unless the project has rows of its own, so that no other pays for it.
#[derive(Default)]
pub struct Taught(UstrMap<Vec<(FunctionName, States)>>);

impl Taught {
    pub(super) fn new<'r, Row>(rows: impl Iterator<Item = &'r OwnRow>, trie: &mut Trie<Row>) -> Self {
        let mut taught = Self::default();
        let names = rows.filter(|row| row.can_teach()).flat_map(|row| &row.names);
        for steps in names.flat_map(|(_, pattern)| &pattern.0) {
            let Some(name) = FunctionName::of(steps) else { continue };
            let head = steps.iter().take_while(|step| **step != *CALL).count();
            // `require_role()` is the function itself, to whoever writes it so.
            let called = (steps.len() == head + 1).then(|| trie.insert(steps));
            let states = [trie.insert(&steps[..head])].into_iter().chain(called).collect();
            taught.0.entry(name.word).or_default().push((name, states));
        }
        taught
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Where the rows that name it are, as if it were a library's.
    pub fn states(&self, declared: &Declared) -> States {
        let named = self.0.get(&declared.word()).into_iter().flatten().filter(|(name, _)| name.fits(declared));
        let mut states: States = named.flat_map(|(_, states)| states).copied().collect();
        states.sort_unstable();
        states.dedup();
        states
    }
}
