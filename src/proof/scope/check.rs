//! The chain of authority: owner, sponsor's warrant, freshness, target, action.

use std::net::IpAddr;

use jiff::Timestamp;

use super::target::{Host, Target};
use super::{Basis, Entry, Reach, Scope};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allowed {
    /// The entry that lists the target, such as `in_scope[0]`.
    pub field: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {reason}")]
pub struct Denied {
    pub field: String,
    pub reason: String,
}

fn deny<T>(field: impl Into<String>, reason: impl Into<String>) -> Result<T, Denied> {
    Err(Denied { field: field.into(), reason: reason.into() })
}

/// One spelling for `Social Engineering`, `social-engineering` and `social_engineering`.
pub fn action_name(text: &str) -> String {
    text.trim().to_lowercase().replace(['-', ' '], "_")
}

impl Scope {
    /// Decides on a target, or on a text that names none. It sends nothing and resolves no name.
    pub fn check(&self, target: Result<Target, String>, actions: &[&str], now: Timestamp) -> Result<Allowed, Denied> {
        self.check_authority()?;
        self.check_fresh(now)?;
        let allowed = self.check_target(&target.or_else(|reason| deny("in_scope", reason))?)?;
        match actions.iter().map(|action| action_name(action)).find(|name| self.rules.forbidden_actions.contains(name))
        {
            Some(action) => deny("rules_of_engagement.forbidden_actions", format!("{action} is forbidden")),
            None => Ok(allowed),
        }
    }

    pub fn check_authority(&self) -> Result<(), Denied> {
        if self.basis == Basis::Unknown {
            return deny(
                "asset_owner.authorization_basis",
                format!("nobody knows that {} authorised this", self.owner),
            );
        }
        if !self.sponsor_warrants {
            let reason = format!("{} does not warrant that the owner authorised this", self.sponsor);
            return deny("program_sponsor.warrants_owner_authorization", reason);
        }
        Ok(())
    }

    pub fn check_fresh(&self, now: Timestamp) -> Result<(), Denied> {
        if now < self.valid_until {
            Ok(())
        } else {
            deny("valid_until", format!("the scope expired at {}", self.valid_until))
        }
    }

    pub fn check_target(&self, target: &Target) -> Result<Allowed, Denied> {
        self.check_exclusions(|reach| reach.excludes(target))?;
        match self.in_scope.iter().enumerate().find(|(_, entry)| entry.reach.includes(target)) {
            Some((index, entry)) => {
                Ok(Allowed { field: format!("in_scope[{index}]"), reason: format!("{} is listed", entry.value) })
            }
            None => deny(
                "in_scope",
                format!("no entry covers this target on {}, and what is not listed is out", target.host),
            ),
        }
    }

    /// An allowed name may still lead to an address that is excluded.
    pub fn check_resolved(&self, target: &Target, address: IpAddr) -> Result<(), Denied> {
        let resolved = Target { host: Host::Address(address.to_canonical()), ..target.clone() };
        self.check_exclusions(|reach| reach.excludes(&resolved))
    }

    fn check_exclusions(&self, covers: impl Fn(&Reach) -> bool) -> Result<(), Denied> {
        let Some((index, Entry { value, reason, .. })) =
            self.out_of_scope.iter().enumerate().find(|(_, entry)| covers(&entry.reach))
        else {
            return Ok(());
        };
        let why = if reason.is_empty() { String::new() } else { format!(" ({reason})") };
        deny(format!("out_of_scope[{index}]"), format!("{value} is excluded{why}"))
    }
}

impl Entry {
    /// A target that this entry covers, if it covers any on the network.
    pub fn example(&self) -> Option<Target> {
        let host = match &self.reach {
            Reach::Host(host) => host.clone(),
            Reach::Subdomains(apex) => Host::Name(format!("example.{apex}")),
            Reach::Range(range) => Host::Address(range.addr()),
            Reach::Url { base, .. } => return Some(base.clone()),
            Reach::Asset | Reach::Path => return None,
        };
        Some(Target { host, scheme: None, port: None, path: "/".into() })
    }
}
