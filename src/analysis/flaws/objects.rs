//! Object checks: a record that the request chooses, and that nothing ties to the caller.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Entry;
use super::describe::{self, Trace};
use super::resources::{Resources, normal_name};
use crate::analysis::domain::known::Passed;
use crate::analysis::domain::label::{Label, Marks, Origin, Site, Source};
use crate::analysis::output::{
    Analysis, Confidence, Flaw, Guard, GuardKind, InputKind, Protection, Step, StepRole, Strength,
};
use crate::analysis::program::Program;
use crate::analysis::solver::log::{Access, Neglect};
use crate::analysis::words;
use crate::rules::models::access::Effect;
use crate::syntax::ir::Name;

/// One access whose rows an input chooses, or that is limited to the caller's rows.
struct Use<'e> {
    entry: &'e Entry<'e>,
    access: &'e Access,
    resource: Name,
    key: Option<&'e (Option<Name>, Label)>,
    tie: Tie,
    /// Another id or record narrows the same query, as a parent's does for its child.
    has_parent: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Tie {
    /// The query or a test ties it to the caller, here.
    Caller(Site),
    /// Only some role gets this far.
    Role,
    None,
}

pub fn gather(program: &Program, entries: &[&Entry], resources: &Resources, analysis: &mut Analysis) {
    let uses: Vec<_> = entries.iter().flat_map(|entry| uses_of(entry)).collect();
    let mut by_resource: FxHashMap<String, Vec<&Use>> = FxHashMap::default();
    uses.iter().for_each(|used| by_resource.entry(normal_name(&used.resource)).or_default().push(used));
    let mut reported = FxHashSet::default();
    for used in &uses {
        let Some(input) = used.key.and_then(|(_, label)| describe::input(&label.source)) else { continue };
        let (entry, source_shape, sink_shape) =
            (used.entry.point.label(), describe::shape(&input), normal_name(&used.resource));
        let protection = if let Tie::Caller(site) = used.tie { Some((site, Strength::Proven)) } else { None };
        let protection = protection.or(used.has_parent.then_some((used.access.at.site, Strength::Checks(1))));
        if used.tie == Tie::None
            && !used.entry.public
            && reported.insert((std::ptr::from_ref(used.entry), source_shape.clone()))
        {
            let Some(flaw) = untied(program, used, &by_resource[&sink_shape], resources) else { continue };
            if flaw.confidence != Confidence::High && !used.access.counts {
                analysis.suspects.push((flaw.clone(), Strength::Checks(used.has_parent.into())));
            }
            analysis.flaws.extend((flaw.confidence != Confidence::Low).then_some(flaw));
        }
        analysis.protections.extend(protection.map(|(site, strength)| Protection {
            entry,
            rule: "idor".to_owned(),
            source_shape,
            sink_shape,
            sink: program.place(used.access.at.site),
            strength,
            check: program.place(site),
        }));
    }
}

fn uses_of<'e>(entry: &'e Entry<'e>) -> Vec<Use<'e>> {
    let accesses = &entry.run.log.accesses;
    // Each guard, with the last access that it was in force at.
    let mut latest: Vec<(&Passed, usize)> = entry.run.guards.iter().map(|guard| (guard, usize::MAX)).collect();
    for (index, access) in accesses.iter().enumerate().rev() {
        for guard in &access.known.guards {
            if latest.iter().all(|(known, _)| (known.test, &known.subjects) != (guard.test, &guard.subjects)) {
                latest.push((guard, index));
            }
        }
    }
    let mut uses = Vec::new();
    for (index, access) in accesses.iter().enumerate().filter(|(_, access)| access.in_handler) {
        let Some(resource) = access.resource else { continue };
        // A read may be checked once it is made. A change must be checked first.
        // On the path that a role opens, the test that others must pass still shows what the route is about.
        let by_role = access.known.guards.iter().any(|guard| guard.kind == GuardKind::Role);
        let later = latest.iter().filter(|(_, last)| (access.effect == Effect::Read || by_role) && *last >= index);
        let at_start = entry.run.log.at_start.iter().flat_map(|known| &known.guards);
        let guards: Vec<_> = access.known.guards.iter().chain(at_start).chain(later.map(|(guard, _)| *guard)).collect();
        let keys =
            access.filter.iter().filter(|(column, label)| is_key(*column, label) && access.effect != Effect::Create);
        // The row's own id comes before its parent's.
        let key = keys
            .min_by_key(|(column, _)| column.is_some_and(|column| words::words(&column.replace("__in", "")).len() > 1));
        let claimed = || {
            access.data.iter().find(|(column, label)| {
                label.is_input()
                    && column.is_some_and(|column| words::names_personal_owner(&column) && words::names_key(&column))
            })
        };
        let tie = match tie_to_caller(accesses, index, &guards, key) {
            Some(site) => Tie::Caller(site),
            None if needs_role(accesses, guards.iter().copied().chain(&entry.run.guards)) => Tie::Role,
            None => Tie::None,
        };
        let sets_owner = access.effect == Effect::Create
            && access.data.iter().any(|(column, label)| {
                label.source.origin == Origin::Identity && column.is_none_or(|column| words::names_owner(&column))
            });
        let is_parent = |(column, label): &(Option<Name>, Label)| {
            key.is_some_and(|(_, own)| own.source != label.source)
                && (is_key(*column, label) || label.source.record().is_some_and(|other| other as usize != index))
        };
        let has_parent = access.filter.iter().any(is_parent);
        match key.or_else(claimed) {
            Some(key) => uses.push(Use { entry, access, resource, key: Some(key), tie, has_parent }),
            None if matches!(tie, Tie::Caller(_)) || sets_owner => {
                uses.push(Use { entry, access, resource, key: None, tie: Tie::Caller(access.at.site), has_parent })
            }
            None => {}
        }
    }
    // The change is what matters most, where one key leads to several accesses.
    uses.sort_by_key(|used| std::cmp::Reverse(used.access.effect));
    uses
}

/// In "an administrator, or a member of this project", the role is only one way in.
fn needs_role<'g>(accesses: &[Access], mut guards: impl Iterator<Item = &'g Passed> + Clone) -> bool {
    let is_member_test =
        |guard: &Passed| guard.tested.is_some() && guard.subjects.iter().any(|subject| is_chosen(accesses, subject, 3));
    guards.clone().any(|guard| guard.kind == GuardKind::Role) && !guards.any(is_member_test)
}

/// An id from the request, or a record that one leads to.
fn is_chosen(accesses: &[Access], source: &Source, depth: u32) -> bool {
    match source.record() {
        Some(record) => {
            depth > 0
                && accesses[record as usize]
                    .filter
                    .iter()
                    .any(|(_, label)| is_chosen(accesses, &label.source, depth - 1))
        }
        None => {
            source.input() == Some(InputKind::Path)
                || source.input().and(source.last_field()).is_some_and(|name| words::names_key(&name))
        }
    }
}

/// An id, and not a search term or a token that only its holder knows.
fn is_key(column: Option<Name>, label: &Label) -> bool {
    let names = || column.into_iter().chain(label.source.last_field());
    let is_secret =
        names().any(|name| words::names_credential(&name) || words::has_word(&name, "code hash invite* share* public"));
    let is_path =
        label.source.input() == Some(InputKind::Path) && label.source.last_field().is_some() && column.is_none();
    // `Note.id == id` and `eq(notes.id, id)` hide the column, and leave only the input's own name.
    let column = column.filter(|_| !label.marks.intersects(Marks::TESTED | Marks::GUESSED));
    let mut names = column.into_iter().chain(label.source.last_field());
    label.is_input() && !is_secret && (is_path || names.any(|name| words::names_key(&name.replace("__in", ""))))
}

/// Where the access is tied to the caller: by its own filter, by a test, or through a record that is.
fn tie_to_caller(
    accesses: &[Access],
    index: usize,
    guards: &[&Passed],
    key: Option<&(Option<Name>, Label)>,
) -> Option<Site> {
    let access = &accesses[index];
    let filter = || access.filter.iter().map(|(_, label)| label.source);
    if filter().any(|source| source.origin == Origin::Identity) {
        return Some(access.at.site);
    }
    // A test of a record is a test of the keys that chose it, and of the records that it was chosen by.
    let chosen_by = |subject: &Source, wanted: &Source| reaches(accesses, subject, wanted, 3);
    let own = Source::new(Origin::Record(index as u32));
    let tests = |guard: &&&Passed| {
        guard.subjects.iter().any(|subject| {
            chosen_by(subject, &own)
                || filter().chain(key.map(|(_, label)| label.source)).any(|source| chosen_by(subject, &source))
        })
    };
    let parents = filter().filter_map(|source| source.record()).filter(|parent| (*parent as usize) < index);
    let same_key = |other: &&Access| {
        other.filter.iter().any(|(_, label)| label.source.origin == Origin::Identity)
            && other.keys().any(|source| filter().any(|own| own == source && own.last_field().is_some()))
    };
    let tested = guards.iter().find(tests).map(|guard| guard.at.site);
    tested
        .or_else(|| parents.into_iter().find_map(|parent| tie_to_caller(accesses, parent as usize, guards, None)))
        .or_else(|| {
            // A lookup among the caller's own rows whose result bugb lost sight of still shows the intent.
            accesses
                .iter()
                .filter(|other| other.effect == Effect::Read && access.effect == Effect::Read)
                .find(same_key)
                .map(|other| other.at.site)
        })
}

fn reaches(accesses: &[Access], subject: &Source, wanted: &Source, depth: u32) -> bool {
    match subject.record() {
        Some(record) if wanted.record() == Some(record) => true,
        Some(record) => {
            depth > 0
                && accesses[record as usize].filter.iter().any(|(_, label)| {
                    label.source.record() != Some(record) && reaches(accesses, &label.source, wanted, depth - 1)
                })
        }
        None => subject.covers(wanted),
    }
}

/// A route for API keys or other services has no user to tie a record to, as a route for sessions has.
fn has_same_callers(first: &Entry, second: &Entry) -> bool {
    fn logins<'e>(entry: &'e Entry) -> impl Iterator<Item = &'e Guard> {
        entry.point.guards.iter().filter(|guard| guard.kind == GuardKind::Authentication)
    }
    let tested_inline = |entry: &Entry| {
        let mut own = entry
            .run
            .guards
            .iter()
            .filter(|guard| guard.library.is_none() && Some(guard.at.site.function) == entry.run.plan.function);
        own.find(|guard| guard.kind == GuardKind::Authentication).and_then(|guard| guard.tested)
    };
    logins(first).next().is_none()
        || tested_inline(first).is_some_and(|tested| tested_inline(second) == Some(tested))
        || logins(second).next().is_none()
        || logins(first).any(|own| logins(second).any(|other| other.name == own.name || other.digest == own.digest))
}

/// The route checks one object, and then picks by its bare id another that belongs to such an object.
fn checks_its_parent(used: &Use, resources: &Resources) -> bool {
    let (accesses, route) = (&used.entry.run.log.accesses, &used.entry.point.route);
    let guards = used.access.known.guards.iter().chain(&used.entry.run.guards).filter(|guard| guard.tested.is_some());
    let is_scoped = |access: &Access| {
        access.keys().next().is_some() && access.filter.iter().any(|(_, label)| label.source.origin == Origin::Identity)
    };
    let scoped = (0..)
        .zip(accesses)
        .take_while(|(_, access)| !std::ptr::eq(*access, used.access))
        .filter(|(_, access)| is_scoped(access));
    let mut subjects = guards
        .flat_map(|guard| guard.subjects.iter().copied())
        .chain(scoped.map(|(index, _)| Source::new(Origin::Record(index))));
    let own = used.key.map(|(_, label)| label.source);
    let is_parent = |name: &str| resources.refers_to(&used.resource, name) && !words::names_principal(name);
    subjects.any(|subject| {
        let record = subject.record().map(|record| &accesses[record as usize]);
        let keys: Vec<_> = record.into_iter().flat_map(Access::keys).chain([subject]).collect();
        let position = |source: &Source| {
            route.find(source.last_field().filter(|_| source.input() == Some(InputKind::Path))?.as_str())
        };
        let is_nested = used.access.effect != Effect::Read
            && keys
                .iter()
                .filter_map(position)
                .any(|outer| own.and_then(|own| position(&own)).is_some_and(|inner| outer < inner));
        let columns = record.into_iter().flat_map(|record| &record.filter).filter_map(|(column, _)| *column);
        let mut names = record
            .and_then(|record| record.resource)
            .into_iter()
            .chain(columns)
            .chain(keys.iter().filter_map(Source::last_field));
        is_nested || names.any(|name| is_parent(&name))
    })
}

fn untied(program: &Program, used: &Use, alike: &[&Use], resources: &Resources) -> Option<Flaw> {
    let (entry, (column, label)) = (used.entry, used.key?);
    let input = describe::input(&label.source)?;
    let others = || alike.iter().filter(|other| other.entry.run.plan.handler != entry.run.plan.handler);
    let handlers = |wanted: &dyn Fn(&Use) -> bool| {
        others().filter(|other| wanted(other)).map(|other| other.entry.run.plan.handler).collect::<FxHashSet<_>>().len()
    };
    let is_change = used.access.effect != Effect::Read;
    // Reads may be open to all where changes are not, so a read is compared only with reads.
    let tied = handlers(&|other| {
        matches!(other.tie, Tie::Caller(_))
            && (is_change || other.access.effect == Effect::Read)
            && has_same_callers(entry, other.entry)
    });
    let open = handlers(&|other| {
        other.tie == Tie::None
            && (other.access.effect != Effect::Read) == is_change
            && has_same_callers(entry, other.entry)
    });
    let owner = resources.owner(&used.resource);
    let is_authenticated = entry.run.guards.iter().any(|guard| guard.tested.is_some());
    let neglected = entry
        .run
        .log
        .neglected
        .iter()
        .find(|neglected| neglected.guard.as_ref().is_some_and(|guard| guard.kind == GuardKind::Object));
    let claims_identity = column.or(label.source.last_field()).is_some_and(|name| words::names_personal_owner(&name))
        && !words::names_principal(&used.resource);
    let is_personal = owner.is_some_and(|(field, _)| words::names_personal_owner(field));
    let is_plain_id = input.kind == InputKind::Path
        || input.fields.last().is_some_and(|name| {
            words::names_key(name)
                || (claims_identity && used.access.effect == Effect::Create && words::names_personal_owner(name))
        });
    // What a changing request only looks up is seldom shown to its caller, and accounts are often listed to all.
    let is_exposed = is_change
        || (!used.access.counts
            && !words::names_principal(&used.resource)
            && !super::authentication::changes_state(entry));
    let confidence = match () {
        () if neglected.is_some() => Confidence::High,
        () if (!is_authenticated && words::names_public(&entry.point.route))
            || words::has_word(&entry.point.route, "admin*") =>
        {
            Confidence::Low
        }
        () if is_plain_id
            && (is_exposed || (input.kind == InputKind::Path && !used.access.counts))
            && !used.has_parent
            && checks_its_parent(used, resources) =>
        {
            Confidence::High
        }
        () if tied == 0 && owner.is_none() && !claims_identity => Confidence::Low,
        () if !is_authenticated && !is_change => Confidence::Low,
        () if !is_plain_id || !is_exposed => Confidence::Medium,
        () if is_authenticated && tied >= 1 && open == 0 && (is_personal || tied >= 2) => Confidence::High,
        () if is_authenticated && tied >= 3 && open * 4 <= tied => Confidence::High,
        () => Confidence::Medium,
    };
    let verb = ["reads", "creates", "changes", "deletes"][used.access.effect as usize];
    let mut trace = Trace::new(program, &entry.point);
    trace.follow(label, describe::phrase(&input), None);
    if let Some(neglected) = neglected {
        let note = if neglected.how == Neglect::NotAwaited {
            "the check is not awaited, so it decides nothing"
        } else {
            "the check's result is ignored"
        };
        trace.at(StepRole::Check, &neglected.at, note.to_owned());
    }
    for guard in used.access.known.guards.iter().filter(|guard| guard.tested.is_some()) {
        let note = if guard.kind == GuardKind::Object {
            "checks another object"
        } else {
            "checks who the caller is, and not whose the record is"
        };
        trace.at_site(StepRole::Guard, guard.at.site, note.to_owned());
    }
    trace.at(StepRole::Sink, &used.access.at, format!("{verb} {} by that key alone", used.resource));
    let siblings: Vec<_> = others()
        .filter_map(|other| if let Tie::Caller(site) = other.tie { Some((other, site)) } else { None })
        .take(2)
        .collect();
    siblings.iter().for_each(|(other, site)| {
        trace.at_site(
            StepRole::Evidence,
            *site,
            format!("{} ties {} to the caller", other.entry.point.label(), other.resource),
        )
    });
    trace.steps.extend(owner.map(|(field, place)| Step {
        role: StepRole::Evidence,
        place: place.clone(),
        note: format!("{field} says whose it is"),
        function: None,
    }));
    let example = siblings.first().map(|(other, site)| {
        format!(", as {} does at {}:{}", other.entry.point.label(), program.place(*site).path, site.span.line)
    });
    let by = owner.map_or("the caller".to_owned(), |(field, _)| format!("the caller by `{field}`"));
    Some(Flaw {
        rule: "idor".to_owned(),
        also_cwe: Vec::new(),
        confidence,
        place: entry.point.handler.clone(),
        message: describe::sentence(&format!(
            "the route {verb} the {} that {} names, and nothing ties it to the caller",
            used.resource,
            describe::phrase(&input)
        )),
        fix: Some(format!(
            "Limit the query to {by}, or test the record before using it{}.",
            example.unwrap_or_default()
        )),
        entry: entry.point.clone(),
        source_shape: describe::shape(&input),
        input: Some(input),
        guards: describe::guards(program, entry.run, &used.access.known.guards),
        trace: trace.steps,
        sink_shape: normal_name(&used.resource),
        detail: entry.point.handler_name.clone(),
    })
}
