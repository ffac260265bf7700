//! Whether each access of a run is tied to the caller, and by what.

use super::entry::Entry;
use super::ownership::Owners;
use super::profile::Profile;
use super::writable_fields::written_by_request;
use crate::analysis::domain::known::Passed;
use crate::analysis::domain::label::{Label, Marks, Origin, Site, Source, activations};
use crate::analysis::facts::{Access, Hurdle, is_chosen};
use crate::analysis::program::Program;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::access::{Effect, GuardKind};
use crate::rules::models::rows::InputKind;
use crate::syntax::ir::Name;

type Column = (Option<Name>, Label);

/// One access whose rows an input chooses, or that is limited to the caller's rows, or that lists them all.
#[derive(Clone)]
pub struct Use<'e> {
    pub entry: &'e Entry<'e>,
    pub profile: &'e Profile<'e>,
    pub access: &'e Access,
    pub resource: Name,
    pub act: Act,
    pub key: Option<Column>,
    pub tie: Tie,
    /// Another id or record narrows the same query, as a parent's does for its child.
    pub has_parent: bool,
    /// The caller and the key met in a query or a permission function, here, although bugb saw no guard come of it.
    pub hedged: Option<Site>,
    /// It is tied by its own filter or by a test of its own record, and not only through other records.
    pub is_direct: bool,
    /// The query names the caller as the row's one owner, or a test reads the row.
    pub is_personal: bool,
}

/// What the route does to the record, by this access or by a later one that the record leads to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Act {
    /// It stores the record's id in a foreign key of another.
    Links,
    Reads,
    /// It stores a user's id as the owner of a record.
    Claims,
    Changes,
    Deletes,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tie {
    /// The query or a test ties it to the caller, here.
    Caller(Site),
    /// Only some role gets this far.
    Role,
    None,
}

impl Use<'_> {
    pub fn is_change(&self) -> bool {
        self.act >= Act::Claims
    }

    pub fn is_tied(&self) -> bool {
        matches!(self.tie, Tie::Caller(_))
    }

    /// Its key is one that only its holder may know, so that knowing it may be permission enough.
    pub fn is_by_secret(&self) -> bool {
        self.key.as_ref().is_some_and(is_secret)
    }
}

pub fn uses_of<'e>(program: &Program, profile: &'e Profile<'e>, owners: &Owners) -> Vec<Use<'e>> {
    let (entry, accesses) = (profile.entry, &profile.entry.run.seen.accesses);
    // Each guard, with the last access that it was in force at.
    let mut latest: Vec<(&Passed, usize)> = entry.run.guards.iter().map(|guard| (guard, usize::MAX)).collect();
    for (index, access) in accesses.iter().enumerate().rev() {
        for guard in &access.guards {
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
        let by_role = access.guards.iter().any(|guard| guard.kind == GuardKind::Role);
        let may_follow = access.effect <= Effect::Create || by_role || access.form.is_some();
        let later = latest.iter().filter(|(_, last)| may_follow && *last >= index);
        let at_start = entry.run.seen.at_start.iter();
        let guards: Vec<_> = access.guards.iter().chain(at_start).chain(later.map(|(guard, _)| *guard)).collect();
        let judge = Judge { profile, accesses, index, resource, guards };
        let written = written_by_request(program, entry, access, owners);
        let chosen = judge.chosen(owners, &written);
        uses.extend(judge.links(owners, &written).chain(chosen));
    }
    // The change is what matters most, where one key leads to several accesses.
    uses.sort_by_key(|used| std::cmp::Reverse(used.act));
    uses
}

/// One access, with the guards that count for it.
struct Judge<'e> {
    profile: &'e Profile<'e>,
    accesses: &'e [Access],
    index: usize,
    resource: Name,
    guards: Vec<&'e Passed>,
}

impl<'e> Judge<'e> {
    fn used(&self, resource: Name, act: Act, key: Option<&Column>, tied: Option<Site>) -> Use<'e> {
        let tie = match tied {
            Some(site) => Tie::Caller(site),
            None if self.needs_role() => Tie::Role,
            None => Tie::None,
        };
        Use {
            entry: self.profile.entry,
            profile: self.profile,
            access: &self.accesses[self.index],
            resource,
            act,
            key: key.cloned(),
            tie,
            has_parent: false,
            hedged: key.and_then(|(_, label)| self.hedge(&label.source)),
            is_direct: false,
            is_personal: false,
        }
    }

    /// The use of the rows that the access itself picks or makes.
    fn chosen(&self, owners: &Owners, written: &[Column]) -> Option<Use<'e>> {
        let (access, index) = (&self.accesses[self.index], self.index);
        let picks_account = |(column, label): &Column| {
            label.is_input()
                && access.effect >= Effect::Update
                && column.is_some_and(|column| WORDS.account_key.is_meant_by(&column))
                && owners.schema.is_account(&self.resource)
        };
        let keys =
            access.filter.iter().filter(|it| (is_key(it) || picks_account(it)) && access.effect != Effect::Create);
        // The row's own id comes before its parent's, and a column before an operator such as `$where`.
        let key = keys.min_by_key(|it| {
            let is_compound = it.0.is_some_and(|column| words::words(&column.replace("__in", "")).len() > 1);
            (is_secret(it), it.0.is_some_and(|column| column.starts_with('$')), is_compound)
        });
        // A secret beside an id vouches for the id.
        let key = key.map(|key| access.filter.iter().find(|it| it.1.is_input() && is_secret(it)).unwrap_or(key));
        let is_from_caller = |(_, label): &Column| label.source.origin == Origin::Identity;
        let claimed = written.iter().filter(|it| is_given_id(it)).find(|(column, _)| {
            let names_owner = |column: Name| {
                owners.is_owner_column(&self.resource, &column)
                    || (WORDS.personal_owner.is_meant_by(&column) && words::names_key(&column))
            };
            column.is_some_and(names_owner) && !access.data.iter().any(|it| it.0 == *column && is_from_caller(it))
        });
        let sets_owner = access.effect == Effect::Create && access.data.iter().any(is_from_caller);
        let tied = tie_to_caller(self.accesses, index, &self.guards, key.or(claimed))
            .or(sets_owner.then_some(access.at.site))
            .or_else(|| self.made_under_tied_record().filter(|_| claimed.is_some()));
        let is_listing = access.effect == Effect::Read && access.filter.is_empty() && !access.counts;
        if key.or(claimed).is_none() && tied.is_none() && !is_listing {
            return None;
        }
        let is_parent = |it: &Column| {
            key.is_some_and(|(_, own)| own.source != it.1.source)
                && (is_key(it) || it.1.source.record().is_some_and(|other| other as usize != index))
        };
        let is_own = |subject: &Source| {
            subject.record() == Some(index as u32) || key.is_some_and(|(_, label)| subject.covers(&label.source))
        };
        let act = if key.is_none() && claimed.is_some() { Act::Claims } else { self.act() };
        Some(Use {
            has_parent: access.filter.iter().any(is_parent),
            is_direct: sets_owner
                || (access.is_limited_to_caller() && (key.is_some() || !is_errand_list(access)))
                || self.guards.iter().any(|guard| guard.tested.is_some() && guard.subjects.iter().any(is_own)),
            is_personal: self.is_personal(owners),
            ..self.used(self.resource, act, key.or(claimed), tied)
        })
    }

    fn is_personal(&self, owners: &Owners) -> bool {
        let alike = || (0..).zip(self.accesses).filter(|(_, access)| access.resource == Some(self.resource));
        let names_caller = |(column, label): &Column| {
            label.source.origin == Origin::Identity
                && column.is_some_and(|it| owners.is_owner_column(&self.resource, &it))
        };
        let tests = self.guards.iter().filter(|guard| guard.tested.is_some()).flat_map(|guard| &guard.subjects);
        let mut subjects = tests.chain(self.profile.demands.iter().flat_map(|demand| &demand.subjects));
        alike().any(|(_, access)| access.filter.iter().any(names_caller))
            || subjects.any(|subject| alike().any(|(index, _)| subject.record() == Some(index)))
    }

    fn act(&self) -> Act {
        let is_led_here = |other: &&Access| {
            // To take a user off a record's list is to change that record.
            let is_of_another = |(_, it): &Column| it.source.record().is_some_and(|other| other as usize != self.index);
            other.effect != Effect::Create
                && !(WORDS.principal.matches(&self.resource) && other.filter.iter().any(is_of_another))
                && other.filter.iter().any(|(_, it)| it.source.record() == Some(self.index as u32))
        };
        let later = self.accesses[self.index + 1..].iter().filter(is_led_here);
        match later.map(|other| other.effect).fold(self.accesses[self.index].effect, Effect::max) {
            Effect::Read => Act::Reads,
            Effect::Create => Act::Claims,
            Effect::Delete if self.accesses[self.index].effect == Effect::Delete => Act::Deletes,
            Effect::Update | Effect::Delete => Act::Changes,
        }
    }

    /// Whoever may use a project may name the user whom a new row under it is about.
    fn made_under_tied_record(&self) -> Option<Site> {
        self.accesses[self.index].data.iter().find_map(|(_, label)| match label.source.record() {
            Some(record) if (record as usize) < self.index => {
                tie_to_caller(self.accesses, record as usize, &self.guards, None)
            }
            _ => self.test_of(&label.source),
        })
    }

    /// The owned records whose ids the request writes into foreign keys, without looking them up.
    fn links<'j>(&'j self, owners: &'j Owners, written: &'j [Column]) -> impl Iterator<Item = Use<'e>> + 'j {
        written.iter().filter(|it| is_given_id(it)).filter_map(move |it @ (column, label)| {
            let target = owners.schema.target_of_column(&self.resource, column.as_ref()?)?;
            let is_looked_up = self.accesses.iter().any(|other| other.keys().any(|key| key == label.source));
            (!is_looked_up && owners.owner(&target).is_some() && !is_secret(it))
                .then(|| self.used(target.as_str().into(), Act::Links, Some(it), self.test_of(&label.source)))
        })
    }

    fn test_of(&self, source: &Source) -> Option<Site> {
        let tests = |guard: &&&Passed| guard.subjects.iter().any(|subject| reaches(self.accesses, subject, source, 3));
        self.guards.iter().find(tests).map(|guard| guard.at.site)
    }

    fn hedge(&self, key: &Source) -> Option<Site> {
        let seen = &self.profile.entry.run.seen;
        let is_given = |subject: &Source| reaches(self.accesses, subject, key, 3);
        // A call that makes the access is not what checks it, whatever it is called.
        let makes_it = |site: &Site| activations(&self.accesses[self.index].at.stack).any(|call| call.call == *site);
        let consulted = seen.consulted.iter().find(|(site, it)| is_given(it) && !makes_it(site)).map(|(site, _)| *site);
        let is_together = |access: &&Access| {
            // In a handler of every method, another change is on another branch.
            let is_a_step = access.effect == Effect::Read || self.profile.entry.point.method != "ANY";
            // Looking up the caller's grant on the record is most of a check.
            let is_grant = access.resource.is_some_and(|it| WORDS.membership.matches(&it))
                && access.filter.iter().any(|(_, label)| is_given(&label.source));
            is_a_step && (is_grant || access.keys().any(|other| other == *key)) && access.is_limited_to_caller()
        };
        // A guard may have read the same id in a way that bugb lost sight of.
        let tests_namesake = |guard: &&&Passed| {
            let mut records =
                guard.subjects.iter().filter_map(Source::record).map(|record| &self.accesses[record as usize]);
            guard.tested.is_some() && records.any(|it| it.resource == Some(self.resource) && it.filter.is_empty())
        };
        // Middleware that can refuse the caller has loaded a record by the same key.
        let is_loaded_in = |layer: &&Hurdle| {
            let is_inside =
                |access: &&Access| activations(&access.at.stack).any(|it| Some(it.callee) == layer.function);
            let mut own = self.accesses.iter().filter(|access| !access.in_handler).filter(is_inside);
            own.any(|access| {
                access
                    .keys()
                    .any(|own| is_given(&own) && !matches!(own.input(), Some(InputKind::Header | InputKind::Cookie)))
            })
        };
        let mut layers = seen.hurdles.iter().filter(|it| it.is_layer && it.is_sure() && !it.only_signs_in);
        consulted
            .or_else(|| layers.find(is_loaded_in).map(|layer| layer.at))
            .or_else(|| self.profile.demands.iter().find(|it| it.subjects.iter().any(is_given))?.at)
            .or_else(|| self.accesses.iter().find(is_together).map(|access| access.at.site))
            .or_else(|| {
                self.accesses.iter().filter(|it| it.keys().any(|other| other == *key)).find_map(|it| it.compared_at)
            })
            .or_else(|| self.guards.iter().find(tests_namesake).map(|guard| guard.at.site))
            .or_else(|| self.narrower_lookup(key))
    }

    /// A query by the same key that an owner, a secret or a tied parent narrows too.
    fn narrower_lookup(&self, key: &Source) -> Option<Site> {
        let names_unchosen_owner = |(column, label): &Column| {
            label.source.record().is_some()
                && column.is_some_and(|column| WORDS.personal_owner.is_meant_by(&column))
                && !is_chosen(self.accesses, &label.source, 3)
        };
        let is_narrower = |(at, other): &(usize, &Access)| {
            let is_vouched = || {
                other.filter.iter().any(|it| it.1.is_input() && is_secret(it))
                    || tie_to_caller(self.accesses, *at, &self.guards, None).is_some()
            };
            other.names_owner || other.filter.iter().any(names_unchosen_owner) || (*at < self.index && is_vouched())
        };
        let mut alike = self.accesses.iter().enumerate().filter(|(_, other)| other.keys().any(|other| other == *key));
        alike.find(is_narrower).map(|(_, other)| other.at.site)
    }

    /// In "an administrator, or a member of this project", the role is only one way in.
    fn needs_role(&self) -> bool {
        let guards = || self.guards.iter().copied().chain(&self.profile.entry.run.guards);
        let is_member_test =
            |it: &Passed| it.tested.is_some() && it.subjects.iter().any(|subject| is_chosen(self.accesses, subject, 3));
        let has_role = guards().any(|guard| self.profile.is_role(guard))
            || (self.profile.roles.is_empty() && self.profile.has_role());
        has_role && !guards().any(is_member_test)
    }
}

/// It lists what the caller is to review or has liked, which says nothing of whose the rows are.
fn is_errand_list(access: &Access) -> bool {
    let mut callers = access.filter.iter().filter(|(_, label)| label.source.origin == Origin::Identity);
    callers.all(|(column, _)| column.is_some_and(|column| WORDS.bystander.matches(&column)))
}

/// The column takes an id as it was sent, and not a row that some other input found.
fn is_given_id((column, label): &Column) -> bool {
    let is_id = |name: Name| words::names_key(&name) || Some(name) == *column;
    label.source.last_field().map_or(column.is_some_and(|column| words::names_key(&column)), is_id)
}

fn is_secret((column, label): &Column) -> bool {
    column.iter().copied().chain(label.source.last_field()).any(|name| {
        (WORDS.credential.matches(&name) && !WORDS.plain_id.matches(&name)) || WORDS.unguessable.matches(&name)
    })
}

/// What picks one record, unlike a search term.
fn is_key((column, label): &Column) -> bool {
    let is_path = label.source.input() == Some(InputKind::Path) && label.source.last_field().is_some();
    let is_unique = column.is_none_or(|column| WORDS.unguessable.matches(&column));
    // A comparison that bugb does not know hides the column, and leaves only the input's own name.
    let column = column
        .filter(|_| !label.marks.intersects(Marks::TESTED | Marks::GUESSED) || label.source.last_field().is_none());
    let mut names = column.into_iter().chain(label.source.last_field());
    label.is_input()
        && !column.is_some_and(|column| WORDS.negation.has(&column))
        // A wrapper that bugb cannot read may hand its own context to the handler, beside the caller's arguments.
        && !label.source.fields().next().is_some_and(|first| WORDS.request_param.has(&first))
        && !matches!(label.source.input(), Some(InputKind::Cookie | InputKind::Stored))
        && ((is_path && is_unique) || names.any(|name| words::names_key(&name.replace("__in", ""))))
}

/// Where the access is tied to the caller: by its own filter, by a test, or through a record that is.
fn tie_to_caller(accesses: &[Access], index: usize, guards: &[&Passed], key: Option<&Column>) -> Option<Site> {
    tie_of_untried(accesses, index, guards, key, &mut Vec::new())
}

/// Many rows have the same parents, so each of those is `tried` once.
fn tie_of_untried(
    accesses: &[Access],
    index: usize,
    guards: &[&Passed],
    key: Option<&Column>,
    tried: &mut Vec<usize>,
) -> Option<Site> {
    if tried.contains(&index) {
        return None;
    }
    tried.push(index);
    let access = &accesses[index];
    let filter = || access.filter.iter().map(|(_, label)| label.source);
    // An account that middleware finds by no id of the request's is the caller's, however it was found.
    let is_own_account = !access.in_handler
        && access.keys().next().is_none()
        && access.resource.is_some_and(|it| WORDS.principal.matches(&it));
    if access.is_limited_to_caller() || is_own_account {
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
        other.is_limited_to_caller()
            && other.keys().any(|source| filter().any(|own| own == source && own.last_field().is_some()))
    };
    let tested = guards.iter().find(tests).map(|guard| guard.at.site);
    tested
        .or_else(|| {
            parents.into_iter().find_map(|parent| tie_of_untried(accesses, parent as usize, guards, None, tried))
        })
        .or_else(|| {
            // A lookup among the caller's own rows whose result bugb lost sight of still shows the intent.
            accesses
                .iter()
                .filter(|other| other.effect == Effect::Read && access.effect == Effect::Read)
                .find(same_key)
                .map(|other| other.at.site)
        })
}

pub fn reaches(accesses: &[Access], subject: &Source, wanted: &Source, depth: u32) -> bool {
    match subject.record() {
        Some(record) if wanted.record() == Some(record) => true,
        Some(record) => {
            depth > 0
                && accesses[record as usize].filter.iter().any(|(_, label)| {
                    label.source.record() != Some(record) && reaches(accesses, &label.source, wanted, depth - 1)
                })
        }
        // An argument of a resolver that is declared without its name may be any of them.
        None => subject.covers(wanted) || (wanted.input() == Some(InputKind::Message) && wanted.covers(subject)),
    }
}
