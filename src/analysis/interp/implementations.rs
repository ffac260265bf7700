//! Finds the classes that an interface, a protocol or an abstract class stands for.

use rustc_hash::{FxHashMap, FxHashSet};

use super::machine::{Machine, Parts};
use crate::analysis::domain::heap::ClassInfo;
use crate::analysis::domain::value::{ObjectId, Shape, Value};
use crate::analysis::domain::{digest, word};
use crate::analysis::program::project::FileRole;
use crate::analysis::words;
use crate::rules::models::Language;
use crate::syntax::ir::{Class, Name};

/// A class, with what it has from the classes above it.
struct Family {
    class: ObjectId,
    language: Language,
    /// What it extends or implements, at any remove.
    above: Vec<ObjectId>,
    defined: FxHashSet<Name>,
    /// The methods that are declared and not defined.
    missing: Vec<Name>,
    has_code: bool,
    is_structural: bool,
}

fn implementations_key(class: ObjectId) -> u64 {
    digest((word!("implementations"), class))
}

impl<P: Parts> Machine<'_, P> {
    pub(super) fn implementations(&self, class: ObjectId) -> Option<Value> {
        Value::any_of(self.heap.get(self.heap.attached(implementations_key(class))?).items.iter().cloned())
    }

    /// Call this once every class is defined.
    pub fn index_implementations(&mut self) {
        let classes = self.definitions.classes.clone();
        let families: Vec<_> = classes.into_iter().filter_map(|class| self.family(class)).collect();
        let extended: FxHashSet<_> = families.iter().flat_map(|family| &family.above).collect();
        let can_serve = |it: &&Family| it.has_code && (it.missing.is_empty() || !extended.contains(&it.class));
        let mut below: FxHashMap<ObjectId, Vec<ObjectId>> = FxHashMap::default();
        let mut definers: FxHashMap<Name, Vec<&Family>> = FxHashMap::default();
        for family in families.iter().filter(can_serve) {
            family.above.iter().for_each(|above| below.entry(*above).or_default().push(family.class));
            family.defined.iter().for_each(|name| definers.entry(*name).or_default().push(family));
        }
        for family in families.iter().filter(|family| !family.missing.is_empty() || !family.has_code) {
            let mut found = below.remove(&family.class).unwrap_or_default();
            match family.missing.first() {
                // An empty Python class is most often the base of all the models or all the errors.
                None if family.language == Language::Python && found.len() > 1 => continue,
                Some(name) if family.is_structural => {
                    self.add_lookalikes(family, definers.get(name).map_or(&[], |all| all), &mut found)
                }
                _ => {}
            }
            if !found.is_empty() {
                let holder = self.holder(implementations_key(family.class));
                self.heap.edit(holder).items = found.into_iter().map(|it| Shape::Typed(it.into()).into()).collect();
            }
        }
    }

    fn family(&mut self, class: ObjectId) -> Option<Family> {
        let info = self.heap.get(class).class()?.clone();
        let unit = info.site.function.unit;
        if self.program.role(unit) == FileRole::Test {
            return None;
        }
        let lineage = self.lineage(class);
        let infos: Vec<_> = lineage.iter().filter_map(|id| self.heap.get(*id).class().cloned()).collect();
        let mut above = lineage[1..].to_vec();
        infos.iter().for_each(|info| above.extend(self.interfaces_of(info)));
        above.sort_unstable();
        above.dedup();
        let syntaxes = || infos.iter().map(|info| &info.syntax);
        let own_members = |syntax: &Class| {
            let members = syntax.members.iter().filter(|member| !syntax.requires.contains(&member.name));
            members.map(|member| (member.name, member.value.is_some())).collect::<Vec<_>>()
        };
        let members: Vec<_> = syntaxes().flat_map(own_members).collect();
        let defined: FxHashSet<_> = members.iter().map(|(name, _)| *name).collect();
        Some(Family {
            class,
            language: self.program.language(unit),
            above,
            missing: syntaxes().flat_map(|it| &it.requires).filter(|name| !defined.contains(*name)).copied().collect(),
            defined,
            has_code: members.iter().any(|(_, has_value)| *has_value),
            is_structural: info.syntax.is_structural,
        })
    }

    fn interfaces_of(&mut self, info: &ClassInfo) -> Vec<ObjectId> {
        let mut found = Vec::new();
        for interface in &info.syntax.interfaces {
            self.restart(info.site);
            let interface = self.eval_in_class(info, interface);
            interface.objects().for_each(|id| found.extend(self.lineage(id)));
        }
        found
    }

    /// Adds the classes that have all of an interface's methods, and do not name it.
    fn add_lookalikes(&mut self, interface: &Family, candidates: &[&Family], found: &mut Vec<ObjectId>) {
        let has_all = |it: &&&Family| {
            it.language == interface.language
                && it.class != interface.class
                && interface.missing.iter().all(|name| it.defined.contains(name))
        };
        let mut alike: Vec<_> = candidates.iter().filter(has_all).map(|it| it.class).collect();
        if interface.language == Language::Python {
            alike.retain(|class| {
                interface.missing.iter().all(|name| self.has_signature(*class, interface.class, *name))
            });
        } else {
            // Only the names of its methods are known, and one common word says too little.
            let is_distinct = interface.missing.len() > 1 || words::words(&interface.missing[0]).len() > 1;
            alike.truncate(usize::from(is_distinct && found.is_empty() && alike.len() == 1));
        }
        alike.retain(|class| !found.contains(class));
        found.append(&mut alike);
    }

    fn has_signature(&mut self, class: ObjectId, protocol: ObjectId, method: Name) -> bool {
        let [own, wanted] = [class, protocol].map(|holder| {
            let function = self.defined_method(holder, method)?.closures().next()?.innermost().function;
            Some(self.program.function(function).body().params.iter().map(|param| param.name).collect::<Vec<_>>())
        });
        wanted.is_none_or(|wanted| own.is_some_and(|own| own.starts_with(&wanted)))
    }
}
