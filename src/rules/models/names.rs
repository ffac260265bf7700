//! Library names such as `pg.{Pool,Client}().query`, and the trie that matches them a step at a time.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use smallvec::SmallVec;
use ustr::Ustr;

/// The step that calls a value.
pub static CALL: LazyLock<Ustr> = LazyLock::new(|| "()".into());

const MAX_EXPANSIONS: usize = 2000;

/// One written name with its braces expanded, each as its steps.
#[derive(Clone, Debug, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub Vec<Vec<Ustr>>);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let as_written: Option<Vec<_>> = expand(&text).and_then(|names| names.iter().map(|name| steps(name)).collect());
        // A colon may end a file's path, which can hold any character, or be part of a name such as `bun:sqlite`.
        let in_file = text.rsplit_once(':').filter(|(file, _)| !file.contains('{')).and_then(|(file, name)| {
            let parts = file.split('.').filter(|part| !part.is_empty()).map(Ustr::from);
            expand(name)?.iter().map(|name| Some(parts.clone().chain(steps(name)?).collect())).collect()
        });
        let names = [as_written, in_file].into_iter().flatten().reduce(|first, second| [first, second].concat());
        names.map(Self).ok_or_else(|| {
            format!(
                "`{text}` is no name; write it like `app/auth.py:staff_only` or `pg.{{Pool,Client}}().query`, with no arguments, for at most {MAX_EXPANSIONS} names"
            )
        })
    }
}

fn expand(text: &str) -> Option<Vec<String>> {
    let mut names = vec![String::new()];
    let mut rest = text;
    while let Some((head, tail)) = rest.split_once('{') {
        let (options, after) = tail.split_once('}')?;
        let options: Vec<_> = options.split(',').map(str::trim).collect();
        if names.len() * options.len() > MAX_EXPANSIONS {
            return None;
        }
        names = names.iter().flat_map(|name| options.iter().map(move |option| [name, head, option].concat())).collect();
        rest = after;
    }
    names.iter_mut().for_each(|name| name.push_str(rest));
    Some(names)
}

fn steps(name: &str) -> Option<Vec<Ustr>> {
    let mut steps = Vec::new();
    for part in name.split('.') {
        let word = part.trim_end_matches("()");
        if word.is_empty() || word.contains(['(', ')', '{', '}', ' ', ',']) {
            return None;
        }
        steps.push(word.into());
        steps.extend(std::iter::repeat_n(*CALL, (part.len() - word.len()) / 2));
    }
    Some(steps)
}

pub type State = u32;
/// Every place in the trie that a value has reached: its own name, and what it is an alias of.
pub type States = SmallVec<[State; 4]>;

pub const ROOT: State = 0;

pub struct Trie<Row> {
    edges: FxHashMap<(State, Ustr), State>,
    nodes: Vec<Node<Row>>,
}

struct Node<Row> {
    rows: Vec<Row>,
    aliases: Vec<State>,
    /// Where a member leads that no row spells out, by how it starts: `*` is any, and `HTTP_*` some.
    any: Vec<(&'static str, State)>,
}

impl<Row> Node<Row> {
    fn new() -> Self {
        Self { rows: Vec::new(), aliases: Vec::new(), any: Vec::new() }
    }
}

impl<Row> Trie<Row> {
    pub fn new() -> Self {
        Self { edges: FxHashMap::default(), nodes: vec![Node::new()] }
    }

    pub fn insert(&mut self, steps: &[Ustr]) -> State {
        steps.iter().fold(ROOT, |state, step| {
            let next = *self.edges.entry((state, *step)).or_insert_with(|| {
                self.nodes.push(Node::new());
                (self.nodes.len() - 1) as State
            });
            let any = &mut self.nodes[state as usize].any;
            if let Some(start) = step.as_str().strip_suffix('*').filter(|start| !any.contains(&(*start, next))) {
                any.push((start, next));
                any.sort_by_key(|(start, _)| std::cmp::Reverse(start.len()));
            }
            next
        })
    }

    pub fn add_row(&mut self, state: State, row: Row) {
        self.nodes[state as usize].rows.push(row);
    }

    pub fn add_alias(&mut self, state: State, target: State) {
        self.nodes[state as usize].aliases.push(target);
    }

    pub fn step(&self, states: &[State], step: Ustr) -> States {
        let mut reached = States::new();
        for state in states {
            let any = || {
                let mut any = self.nodes[*state as usize].any.iter().filter(|_| step != *CALL);
                any.find(|(start, _)| step.starts_with(start)).map(|(_, next)| *next)
            };
            if let Some(next) = self.edges.get(&(*state, step)).copied().or_else(any) {
                self.reach(next, &mut reached);
            }
        }
        reached
    }

    fn reach(&self, state: State, reached: &mut States) {
        if !reached.contains(&state) {
            reached.push(state);
            self.nodes[state as usize].aliases.iter().for_each(|alias| self.reach(*alias, reached));
        }
    }

    pub fn rows(&self, state: State) -> &[Row] {
        &self.nodes[state as usize].rows
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn expands_braces_and_calls() {
        let pattern = Pattern::try_from("pg.{Pool, Client}().query".to_owned()).unwrap();
        assert_eq!(pattern.0, [["pg", "Pool", "()", "query"], ["pg", "Client", "()", "query"]]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn every_accepted_name_is_found_again(text in "[ab.,{}()]{0,10}") {
            for steps in Pattern::try_from(text).map(|pattern| pattern.0).unwrap_or_default() {
                let mut trie = Trie::<()>::new();
                let end = trie.insert(&steps);
                let reached = steps.iter().fold(States::from_slice(&[ROOT]), |states, step| trie.step(&states, *step));
                prop_assert_eq!(&reached[..], [end]);
            }
        }
    }
}
