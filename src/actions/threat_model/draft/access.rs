//! Controls from the guards, actors from their roles, and a `@mitigates` for each guard that an asset relies on.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::assets::Asset;
use super::outline::{Home, Naming, Outline, Paragraph};
use super::sheets::Sheets;
use super::words::{WORDS, capitalised};
use crate::analysis::{EntryPoint, Guard, GuardKind, words_of};
use crate::syntax::ir::{FunctionKind, Header};
use crate::threats::{Claim, Kind, Threat, spelling};
use crate::triage::entitlement::Standing;
use crate::triage::{Survey, Surveyed, distinct};

const THREATS: [(GuardKind, &str, &str); 3] = [
    (GuardKind::Authentication, "missing-authentication", "CWE-306"),
    (GuardKind::Role, "missing-authorization", "CWE-862"),
    (GuardKind::Object, "idor", "CWE-639"),
];
/// The most guards of one kind that an asset names.
const MOST_GUARDS: usize = 2;
/// Among more guarded handlers than this, a test that only one or two make is their own work.
const FEW_HANDLERS: usize = 8;

pub struct Access<'s> {
    survey: &'s Survey<'s>,
    sheets: &'s Sheets<'s>,
    /// By the name under which routes apply it, each use of a guard on every path, once for each handler.
    uses: BTreeMap<&'s str, Vec<&'s Guard>>,
    handlers: BTreeMap<&'s str, usize>,
    guarded_handlers: usize,
}

/// The name that a reader of the route sees. `None` for a test in the handler itself.
fn name_of<'g>(guard: &'g Guard, entry: &EntryPoint) -> Option<&'g str> {
    let name = guard.known_as();
    let is_own = name == entry.handler_name || Some(name) == entry.handler_name.rsplit('.').next();
    let class = name.split_once('.').map(|(class, _)| class).filter(|class| class.starts_with(char::is_uppercase));
    let name =
        class.or(name.rsplit('.').next()).filter(|_| !is_own && guard.on_every_path && !name.starts_with('('))?;
    (capitalised(name).is_some() && entry.handler_name.split('.').next() != class.or(Some(name))).then_some(name)
}

fn named_guards<'s>(entry: &Surveyed<'s>) -> impl Iterator<Item = (&'s str, &'s Guard)> + use<'s> {
    let point = entry.point;
    point.guards.iter().filter_map(move |guard| Some((name_of(guard, point)?, guard)))
}

impl<'s> Access<'s> {
    pub fn new(survey: &'s Survey<'s>, sheets: &'s Sheets<'s>) -> Self {
        let guarded = distinct(survey.entries.iter().filter(|entry| entry.is_guarded()));
        let (mut uses, mut handlers) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for entry in &guarded {
            named_guards(entry).for_each(|(name, guard)| uses.entry(name).or_default().push(guard));
            let names: BTreeSet<&str> = named_guards(entry).map(|(name, _)| name).collect();
            names.into_iter().for_each(|name| *handlers.entry(name).or_default() += 1);
        }
        Self { survey, sheets, uses, handlers, guarded_handlers: guarded.len() }
    }

    /// The guards of this kind that between them cover most of the handlers.
    fn relied_on(&self, entries: &[&Surveyed<'s>], kind: GuardKind) -> Vec<&'s str> {
        let (mut left, mut chosen) = (distinct(entries.iter().copied()), Vec::new());
        while chosen.len() < MOST_GUARDS {
            // For each: how many handlers pass it, and at how many of those it is written beside the route.
            let mut tally: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
            for entry in &left {
                let files = [&entry.point.handler.path, &entry.point.registration.path];
                let own = named_guards(entry).filter(|(_, guard)| guard.kind == kind);
                let own = own.map(|(name, guard)| (name, guard.applied.iter().any(|it| files.contains(&&it.path))));
                for (name, is_beside) in own.collect::<BTreeMap<_, _>>() {
                    let counts = tally.entry(name).or_default();
                    *counts = (counts.0 + 1, counts.1 + usize::from(is_beside));
                }
            }
            tally.retain(|name, (passing, _)| match kind {
                GuardKind::Authentication => self.is_a_sign_in(name),
                GuardKind::Role => true,
                // What also asks who is calling may only be looking up the caller's own token.
                GuardKind::Object => {
                    let signs_in = self.uses_of(name).iter().any(|guard| guard.kind == GuardKind::Authentication);
                    // Each service may have a `list` of its own.
                    let is_one = self.uses_of(name).windows(2).all(|pair| pair[0].function == pair[1].function);
                    *passing > 1 && chosen.is_empty() && !signs_in && is_one
                }
            });
            let best = tally.into_iter().max_by_key(|&(name, counts)| (counts, !self.tests_role(name), Reverse(name)));
            let Some((best, _)) = best else { break };
            left.retain(|entry| named_guards(entry).all(|(name, _)| name != best));
            chosen.push(best);
        }
        chosen
    }

    /// Whether it is there to ask who is calling. Much else does so on the way to something else.
    fn is_a_sign_in(&self, name: &str) -> bool {
        let is_named_so = |(name, passing): (&&str, &usize)| {
            WORDS.guarding.matches(name) && (*passing > 2 || self.guarded_handlers <= FEW_HANDLERS)
        };
        let passing = self.handlers.get(name).copied().unwrap_or_default();
        let is_the_only_clue = || passing * 3 >= self.guarded_handlers && !self.handlers.iter().any(is_named_so);
        !WORDS.no_guard.matches(name) && (is_named_so((&name, &passing)) || is_the_only_clue())
    }

    fn uses_of(&self, name: &str) -> &[&'s Guard] {
        self.uses.get(name).map_or(&[], Vec::as_slice)
    }

    fn tests_role(&self, name: &str) -> bool {
        self.uses_of(name).iter().any(|guard| guard.kind == GuardKind::Role)
    }

    pub fn add_mitigations(&self, asset: &Asset<'s>, outline: &mut Outline) {
        let (model, by_role) = (outline.model, self.relied_on(&asset.entries, GuardKind::Role));
        for (kind, threat, cwe) in THREATS {
            let known = Threat::known_as(&[threat], &[cwe.to_owned()]);
            let mut claimed = model.said_of("mitigates", &asset.reference).filter_map(|it| model.threat_of(it.claim()));
            let mut findings = self.survey.side.findings.iter().filter(|it| it.known_threat().matches(&known));
            // A defence that a finding gets past is not for bugb to vouch for.
            let is_contradicted = findings.any(|finding| {
                let handler = finding.entry.as_ref().map(|entry| &entry.handler);
                let is_in_file = |entry: &&Surveyed| {
                    matches!(asset.home, Home::Head(_) | Home::Below(..))
                        && entry.point.handler.path == finding.place.path
                };
                asset.entries.iter().any(|entry| Some(&entry.point.handler) == handler || is_in_file(entry))
            });
            let is_wanted = !is_contradicted && !claimed.any(|it| it.matches(&known));
            let names = self.relied_on(&asset.entries, kind);
            // A sign-in on a few routes does not defend their asset.
            let private =
                distinct(asset.entries.iter().copied().filter(|it| it.is_guarded() || !it.is_meant_to_be_open));
            let passing = private.iter().filter(|it| named_guards(it).any(|(name, _)| names.contains(&name))).count();
            let is_wanted = is_wanted && (kind != GuardKind::Authentication || passing * 2 >= private.len());
            for &name in &names {
                let control = self.control(name, kind, outline);
                if is_wanted && (kind == GuardKind::Role || !by_role.contains(&name)) {
                    let threat = model.reference(Kind::Threat, &model.name_for(&known, threat));
                    let claim = Claim::Mitigates { asset: asset.reference.clone(), threat, control: Some(control) };
                    outline.add(&asset.home, claim, None);
                }
            }
        }
    }

    /// The reference to the control that this guard is. It is defined if the model lacks it.
    fn control(&self, name: &str, kind: GuardKind, outline: &mut Outline) -> String {
        let (model, key) = (outline.model, spelling(name));
        let declared = model.definitions(Kind::Control).find(|(located, it)| {
            let symbol = located.annotation.anchor.symbol.iter().filter_map(|symbol| symbol.split('.').next());
            it.id.iter().chain([&it.name]).map(String::as_str).chain(symbol).any(|own| spelling(own) == key)
        });
        let known = declared.map(|(_, it)| model.reference(Kind::Control, &it.name));
        known.or_else(|| outline.defined(Kind::Control, &key)).unwrap_or_else(|| {
            let is_valid = name.split('_').all(|word| capitalised(word).is_some_and(|it| it.len() == word.len()));
            let written = capitalised(name).filter(|_| !is_valid).unwrap_or_else(|| name.to_owned());
            let ids = vec![name.to_owned(), format!("{name}-guard")];
            let naming = Naming { kind: Kind::Control, key, name: written, ids };
            outline.define(&self.home_of(name), naming, Some(self.purpose(name, kind)))
        })
    }

    fn purpose(&self, name: &str, kind: GuardKind) -> String {
        let uses = self.uses_of(name);
        let roles: BTreeSet<&str> =
            uses.iter().filter(|it| it.kind == GuardKind::Role).map(|it| &it.role[..]).collect();
        match Vec::from_iter(roles).as_slice() {
            _ if kind == GuardKind::Object => "Checks the caller's right to a record".to_owned(),
            [] => "Checks who is calling".to_owned(),
            [role] if actor_for(role).is_some() => format!("Requires the role {role}"),
            _ => "Requires a role or a permission".to_owned(),
        }
    }

    /// Above the guard's own function, if the project has that. A library's guard is defined with the rest.
    fn home_of(&self, name: &str) -> Home {
        let guards = self.uses_of(name).iter().take(FEW_HANDLERS);
        let places = guards.flat_map(|guard| guard.function.iter().chain(guard.applied.iter().rev()));
        let above = |path: &String| {
            let sheet = self.sheets.open(path)?;
            let headers = || sheet.facts.functions.iter().map(|function| &function.header);
            let holds_test = |it: &Header| {
                self.uses_of(name).iter().filter_map(|guard| guard.function.as_ref()).any(|at| at.span == it.span)
            };
            let is_it = |it: &&Header| match it.class {
                Some(class) => class == name && holds_test(it),
                None => it.name == name && it.kind != FunctionKind::Module,
            };
            Some(Home::Above(path.clone(), headers().find(is_it)?.span.line))
        };
        places.map(|place| &place.path).find_map(above).unwrap_or(Home::Definitions(Paragraph::Access, String::new()))
    }

    /// `standings` are the project's entitlements, whose effect depends on which actors are declared.
    pub fn add_actors(&self, outline: &mut Outline, standings: &[Standing]) {
        let mut actors: BTreeMap<String, (Option<&str>, &Guard)> = BTreeMap::new();
        for entry in &self.survey.entries {
            for guard in entry.point.guards.iter().filter(|guard| guard.kind == GuardKind::Role) {
                let name = name_of(guard, entry.point);
                let in_name = name.filter(|_| guard.role.is_empty()).into_iter().flat_map(words_of);
                let is_sure = |role: &&str| guard.on_every_path || WORDS.person.matches(role);
                let roles = guard.role.split(',').filter(is_sure).map(str::to_owned);
                for actor in roles.chain(in_name.filter(|word| WORDS.person.has(word))).filter_map(|it| actor_for(&it))
                {
                    let known = actors.entry(actor).or_insert((name, guard));
                    *known = if known.0.is_none() && name.is_some() { (name, guard) } else { *known };
                }
            }
        }
        let cited: Vec<String> = standings.iter().filter_map(|it| Some(spelling(&it.guard.as_ref()?.role))).collect();
        let elsewhere = Home::Definitions(Paragraph::Access, String::new());
        let define = |outline: &mut Outline, name: String, home: &Home, text: String| {
            let is_new = outline.is_free(Kind::Actor, &name)
                && outline.model.definition(Kind::Actor, &name.to_lowercase()).is_none();
            if is_new && !cited.contains(&spelling(&name)) {
                let ids = vec![name.clone(), format!("{name}-role")];
                outline.define(home, Naming { kind: Kind::Actor, key: name.clone(), name, ids }, Some(text));
            }
        };
        if outline.model.definitions(Kind::Actor).next().is_none()
            && self.survey.entries.iter().any(Surveyed::is_guarded)
        {
            define(outline, "User".to_owned(), &elsewhere, "Anyone who has signed in".to_owned());
        }
        for (actor, (name, guard)) in actors {
            let text = name
                .map_or_else(|| format!("A role that {} tests for", guard.test.path), |name| format!("Passes {name}"));
            define(outline, actor, &elsewhere, text);
        }
    }
}

/// `Staff` for `is_staff`. `None` for a permission, a level or a denial.
fn actor_for(role: &str) -> Option<String> {
    let words = words_of(role);
    let words = &words[usize::from(words.len() > 1 && WORDS.question.has(&words[0]))..];
    let is_plain = role.chars().all(|c| c.is_ascii_alphabetic() || "_-".contains(c));
    capitalised(&words.join("_")).filter(|_| is_plain && !WORDS.permission.matches(role))
}
