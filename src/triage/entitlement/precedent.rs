//! The entitlements that were written before the project began a ledger. Beginning one takes nothing from them.

use super::guard::{guards_of, resolve};
use super::{Pin, Standing, actor_names, entitlements, hints};
use crate::threats::{Citation, Entitlement, Located};
use crate::triage::Side;
use crate::triage::ledger::{self, Precedent};

impl Standing {
    /// How a new ledger remembers it. `None` if it cites no guard.
    pub fn as_precedent(&self) -> Option<Precedent> {
        Some(Precedent { id: self.id(), guard: Pin::of(self.guard.as_ref()?).name })
    }

    /// Whether the ledger lists it as older than itself, or some `earlier` snapshot has it and no ledger.
    pub(super) fn predates(&self, listed: &[Precedent], earlier: &[Side]) -> bool {
        let Some(own) = self.as_precedent() else { return false };
        listed.contains(&own)
            || earlier.iter().any(|old| old.records.ledger.is_none() && as_written(*old).contains(&own))
    }
}

fn as_written(side: Side) -> Vec<Precedent> {
    let guards = guards_of(side);
    let precedent = |(located, claim): (&Located, &Entitlement)| {
        let hints = hints(&actor_names(&claim.actor, side.model), located.text());
        let cited = || Some(Pin::of(resolve(&Citation::first_in(located.text())?, &hints, &guards).ok()?));
        let pin = Pin::split_from(located.text()).0.or_else(cited)?;
        Some(Precedent { id: ledger::id_of(claim), guard: pin.name })
    };
    entitlements(side.model).filter_map(precedent).collect()
}
