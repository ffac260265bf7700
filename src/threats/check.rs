//! The errors that show only when all files are seen together.

use std::collections::BTreeMap;

use super::{Claim, Kind, Level, Located, Problem, ThreatModel};

impl ThreatModel {
    /// Malformed annotations, and dangling and duplicate ids.
    pub fn check(&self) -> Vec<Problem> {
        let mut problems = self.problems.clone();
        let mut ids: BTreeMap<&str, &Located> = BTreeMap::new();
        for located in &self.annotations {
            let Some(id) = located.claim().id() else { continue };
            let first = *ids.entry(id).or_insert(located);
            if !std::ptr::eq(first, located) {
                let message = format!("#{id} is already defined at {}", first.at());
                let problem = Problem::new(Level::Error, "duplicate-id", message, "give one of them another id");
                problems.push(problem.at(&located.path, located.annotation.span));
            }
        }
        for located in &self.annotations {
            let references = located.claim().references().into_iter();
            let dangling = references.filter_map(|(kind, reference)| self.dangling(kind, reference, &ids));
            let found = dangling.chain(reasonless(located));
            problems.extend(found.map(|problem| problem.at(&located.path, located.annotation.span)));
        }
        problems.sort();
        problems.dedup();
        problems
    }

    /// A plain name needs no definition, and `#repo.tag` has its own in another repository.
    fn dangling(&self, kind: Kind, reference: &str, ids: &BTreeMap<&str, &Located>) -> Option<Problem> {
        let id = reference.strip_prefix('#').filter(|id| !id.contains('.'))?;
        let defined_as = ids.get(id).map(|located| located.claim().verb());
        // People and trust zones stand at the ends of flows and boundaries too.
        let fits = defined_as.is_some_and(|verb| kind == Kind::Asset && matches!(verb, "actor" | "boundary"));
        if fits || self.definition(kind, reference).is_some() {
            return None;
        }
        let kind = kind.as_str();
        let message = match defined_as {
            Some(verb) => format!("{reference} is defined by @{verb}, but stands where an @{kind} belongs"),
            None => format!("no @{kind} defines {reference}"),
        };
        let alike = ids.iter().filter(|(_, located)| located.claim().verb() == kind);
        let nearest =
            alike.map(|(other, _)| (strsim::osa_distance(&id.to_lowercase(), &other.to_lowercase()), other)).min();
        let problem = |suggestion: String| Problem::new(Level::Error, "dangling-reference", message, suggestion);
        Some(match nearest {
            Some((distance, other)) if distance <= 2 && distance < id.len() => {
                problem(format!("did you mean #{other}?")).correcting(reference, format!("#{other}"))
            }
            _ => problem(format!("define it: `@{kind} {} ({reference})`", id.replace('-', "_"))),
        })
    }
}

fn reasonless(located: &Located) -> Option<Problem> {
    let lifts_nothing = matches!(located.claim(), Claim::Accepts { .. }) && located.text().is_empty();
    let message = "this @accepts gives no reason, so it covers no finding";
    lifts_nothing.then(|| Problem::new(Level::Warning, "no-reason", message, "add -- \"why the risk is acceptable\""))
}
