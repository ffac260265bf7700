//! The passages of a function that was run by itself.
//!
//! No entry point shows that its values are an attacker's. Whoever wrote a defence knew that they could not be trusted,
//! so only a defence that is there on purpose counts in full.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::audits::describe;
use crate::analysis::audits::flows::worst_flows;
use crate::analysis::audits::passages::{Meeting, passage};
use crate::analysis::domain::label::{Event, Label, Marks, Origin, Site, Source, activations};
use crate::analysis::facts::{Access, EntryFacts, Flow, Use};
use crate::analysis::output::{Input, InputKind};
use crate::analysis::passage::{Defence, Passage, Weight};
use crate::analysis::program::Program;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::access::Effect;
use crate::rules::models::routing::EntryKind;
use crate::rules::models::rows::Swap;
use crate::rules::models::{Kinds, SinkKind};
use crate::syntax::ir::Name;

/// The fact that a passage was made from.
#[derive(Clone, Copy)]
pub(super) enum Ground<'r> {
    Sink(&'r Flow),
    /// A place that bugb knows nothing of.
    Unknown(&'r Use),
    /// One of two ways to use a value that a model sets against each other.
    Swapped(&'r Use, &'r Swap),
    Record(&'r Access, &'r Label),
}

pub(super) struct Run<'r, 'p> {
    pub program: &'r Program<'p>,
    pub facts: &'r EntryFacts,
    /// The kinds of flaw for which places that bugb knows nothing of count too.
    pub watched: &'r [SinkKind],
    /// The uses at each site, since every passage asks for some.
    uses_at: FxHashMap<Site, Vec<&'r Use>>,
    /// The calls that were not followed, once for each value that they were given.
    unread: Vec<&'r Flow>,
}

impl<'r, 'p> Run<'r, 'p> {
    pub fn new(program: &'r Program<'p>, facts: &'r EntryFacts, watched: &'r [SinkKind]) -> Self {
        let (mut uses_at, mut met) = (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default());
        let mut unread = Vec::new();
        for used in &facts.seen.alone.uses {
            let flow = &used.flow;
            let here = uses_at.entry(flow.at.site).or_default();
            if here.iter().all(|it: &&Use| (it.flow.callee, &it.options) != (flow.callee, &used.options)) {
                here.push(used);
            }
            let is_call = used.leaves && !flow.callee.starts_with('.') && flow.callee != "return";
            unread.extend((is_call && met.insert((flow.at.site, flow.label.source))).then_some(flow));
        }
        Self { program, facts, watched, uses_at, unread }
    }

    pub fn passages(&self) -> (Vec<Passage>, Vec<Ground<'r>>) {
        use SinkKind::*;
        let seen = &self.facts.seen;
        let mut flows = worst_flows(seen, EntryKind::Function);
        flows.retain(|flow| !matches!(flow.kind, MassAssignment | Session | Header | Regex));
        let mut all: Vec<_> = flows.iter().map(|&flow| (self.passage(flow, true), Ground::Sink(flow))).collect();
        let swaps = &self.program.library(self.program.language(self.program.first_unit())).swaps;
        let mut sunk = FxHashMap::<_, Kinds>::default();
        seen.flows.iter().for_each(|it| *sunk.entry((it.at.site, it.label.source)).or_default() |= it.kind.into());
        for used in &seen.alone.uses {
            let mut judged = sunk.get(&(used.flow.at.site, used.flow.label.source)).copied().unwrap_or_default();
            for row in swaps.iter().filter(|row| is_unsafe(row, used)).chain(swaps.iter()) {
                if let Some(passage) = self.swapped(used, row).filter(|_| !judged.has(row.rule)) {
                    judged |= row.rule.into();
                    all.push((passage, Ground::Swapped(used, row)));
                }
            }
            for kind in self
                .watched
                .iter()
                .copied()
                .filter(|kind| used.leaves && !judged.has(*kind) && !is_rendered(used, *kind))
            {
                all.push((self.passage(&Flow { kind, ..used.flow.clone() }, false), Ground::Unknown(used)));
            }
        }
        all.extend(seen.accesses.iter().filter_map(|access| self.record(access)));
        all.into_iter().unzip()
    }

    fn passage(&self, flow: &Flow, is_sink: bool) -> Passage {
        let source = flow.label.source;
        let value = describe::shape(&input_of(source));
        let mut passage = passage(self.program, flow, value, |defence, met| self.weigh(flow, defence, met));
        let is_guessed = flow.label.marks.contains(Marks::GUESSED);
        passage.is_sink = is_sink;
        passage.is_vague = !is_sink || is_guessed || !is_argument(source);
        // The trail names only the first call that was not followed.
        passage.defences.retain(|defence| defence.weight > Weight::Cover);
        let takes_it = |call: &&&Flow| {
            let other = call.label.source;
            (other.covers(&source) || source.covers(&other)) && call.at.site != flow.at.site
        };
        for flow in self.unread.iter().take_while(|_| is_guessed || !is_sink).filter(takes_it) {
            let (name, site) = (flow.callee, flow.at.site);
            if passage.defences.iter().all(|known| known.name != name && known.span != site.span) {
                let (path, weight) = (site.function.unit.0, Weight::Cover);
                passage.defences.push(Defence { name, known_as: name, path, span: site.span, weight, is_aimed: false });
            }
        }
        passage
    }

    fn weigh(&self, flow: &Flow, defence: &mut Defence, met: &Meeting) {
        let (kind, alone) = (flow.kind, &self.facts.seen.alone);
        // A list of arguments is there to keep a shell out.
        defence.is_aimed = kind == SinkKind::Command && met.at.site == flow.at.site;
        let here = || self.uses_at.get(&met.at.site).into_iter().flatten();
        let helpers = activations(&met.at.stack).filter(|call| call.caller.is_some());
        let helpers = helpers.map(|call| self.program.function(call.callee).header.name.as_str());
        let mut names = [met.spelling].into_iter().chain(here().map(|used| used.flow.callee.as_str())).chain(helpers);
        let aims = |name: &&str| words::aim_of(name) == Some(kind);
        let by_option = || {
            let mut options = here().flat_map(|used| &used.options).filter(|_| kind == SinkKind::Xss);
            options.find(|option| words::names_html_escaping(option)).copied()
        };
        let by_effect = || {
            let is_only_for_it = met.kinds - Kinds::STRUCTURAL == kind.into() && kind == SinkKind::Xss;
            (is_only_for_it && words::sanitises(&defence.name).has(kind)).then_some(defence.name)
        };
        let aim = names.find(aims).and_then(|name| name.rsplit('.').next()).map(Name::from);
        match aim.or_else(by_option).or_else(by_effect) {
            Some(name) if defence.weight >= Weight::Futile => {
                (defence.known_as, defence.is_aimed, defence.weight) =
                    (name, true, defence.weight.max(Weight::Partial));
            }
            _ if alone.incidental.contains(&met.at.site) => defence.weight = defence.weight.min(Weight::Condition),
            _ => {}
        }
    }

    /// The safe way is a defence in itself.
    fn swapped(&self, used: &Use, row: &Swap) -> Option<Passage> {
        let is_safe = !is_unsafe(row, used);
        if used.leaves && !used.flow.callee.starts_with('.') || is_safe && !Swap::names(&row.safe, &used.flow.callee) {
            return None;
        }
        let mut passage = self.passage(&Flow { kind: row.rule, ..used.flow.clone() }, true);
        if is_safe {
            let (name, site) = (Name::from(used.flow.callee.rsplit('.').next()?), used.flow.at.site);
            let (path, weight) = (site.function.unit.0, Weight::Check);
            passage.defences.push(Defence { name, known_as: name, path, span: site.span, weight, is_aimed: true });
            passage.is_proven = true;
        }
        Some(passage)
    }

    /// A record that is picked by its key. Its defence is the column that limits the query to one owner's rows.
    fn record(&self, access: &'r Access) -> Option<(Passage, Ground<'r>)> {
        let is_id = |column: &Name| words::names_key(column) && !words::names_owner(column);
        let (_, key) =
            access.filter.iter().find(|(column, it)| is_argument(it.source) && column.as_ref().is_some_and(is_id))?;
        let (site, weight) = (access.at.site, Weight::Check);
        let owner = owner_of(access).map(|name| Defence {
            name,
            known_as: name,
            path: site.function.unit.0,
            span: site.span,
            weight,
            is_aimed: true,
        });
        let passage = Passage {
            entry: String::new(),
            rule: "idor".into(),
            value: describe::shape(&input_of(key.source)),
            name: access.resource.filter(|_| access.effect != Effect::Create && !access.counts)?,
            text: 0,
            place: self.program.place(site),
            is_sink: false,
            is_proven: owner.is_some(),
            is_vague: false,
            defences: owner.into_iter().collect(),
        };
        Some((passage, Ground::Record(access, key)))
    }
}

pub(super) fn owner_of(access: &Access) -> Option<Name> {
    access.filter.iter().find_map(|(column, label)| {
        column.filter(|column| words::names_owner(column) || label.source.origin == Origin::Identity)
    })
}

pub(super) fn input_of(source: Source) -> Input {
    let stored = || Input { kind: InputKind::Stored, fields: source.fields().map(|field| field.to_string()).collect() };
    describe::input(&source).unwrap_or_else(stored)
}

/// Whether the function is given it, and does not fetch it or find it on its receiver.
pub(super) fn is_argument(source: Source) -> bool {
    source.input().is_some() && source.fields().next().is_none_or(|name| name != "this" && !name.ends_with(')'))
}

fn is_unsafe(row: &Swap, used: &Use) -> bool {
    Swap::names(&row.r#unsafe, &used.flow.callee) && row.option.is_none_or(|option| used.options.contains(&option))
}

/// A template escapes what it is given. A route that renders one shows whether this one does.
fn is_rendered(used: &Use, kind: SinkKind) -> bool {
    let unread =
        used.flow.label.events().filter_map(|it| if let Event::Unread(name) = it.event { Some(name) } else { None });
    kind == SinkKind::Xss && unread.chain([used.flow.callee]).any(|name| WORDS.rendering_call.matches(&name))
}
