//! One line of `in_scope` or `out_of_scope`, and what it covers.

use std::net::IpAddr;

use ipnet::IpNet;

use super::target::{Host, Target};
use crate::config::Patterns;

#[derive(Clone, Debug)]
pub struct Entry {
    pub reach: Reach,
    /// As written.
    pub value: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reach {
    Host(Host),
    /// Every name under this one, and not itself.
    Subdomains(String),
    Range(IpNet),
    Url {
        base: Target,
        exact: bool,
    },
    /// An asset of the threat model. It covers no network target.
    Asset,
    /// Source files. It covers no network target.
    Path,
}

/// The entry's field at fault, and why.
type Fault = (&'static str, String);

impl Reach {
    pub fn parse(kind: &str, value: &str, mode: Option<&str>) -> Result<Self, Fault> {
        let (reach, modes): (_, &[&str]) = match kind {
            "domain" => (domain(value).map(|name| Self::Host(Host::Name(name))), &["exact"]),
            "domain_pattern" => (pattern(value), &["pattern", "wildcard"]),
            "ip" => (address(value), &["exact"]),
            "cidr" => (range(value), &["range", "exact"]),
            "url" => (url(value, mode == Some("exact")), &["prefix", "exact"]),
            "asset" => (Ok(Self::Asset), &["exact", "prefix"]),
            "path" => (path(value), &["exact", "prefix", "pattern"]),
            _ => {
                return Err((
                    "type",
                    format!("must be domain, domain_pattern, ip, cidr, url, asset or path, not {kind:?}"),
                ));
            }
        };
        if let Some(mode) = mode.filter(|mode| !modes.contains(mode)) {
            return Err(("match", format!("must be {} for type {kind}, not {mode:?}", modes.join(" or "))));
        }
        reach.map_err(|message| ("value", message))
    }

    /// As an inclusion: only when every reading of the target falls inside.
    pub fn includes(&self, target: &Target) -> bool {
        let Self::Url { base, exact } = self else { return self.covers_host(&target.host) };
        let scheme = base.scheme.as_deref();
        base.host == target.host
            && target.scheme.as_deref().is_none_or(|own| Some(own) == scheme)
            && base.port_under(None) == target.port_under(scheme)
            && under(&target.segments(), &base.segments(), *exact)
            && under(&target.lenient_segments(), &base.lenient_segments(), *exact)
    }

    /// As an exclusion: when any reading of the target falls inside, under either scheme.
    pub fn excludes(&self, target: &Target) -> bool {
        let Self::Url { base, exact } = self else { return self.covers_host(&target.host) };
        base.host == target.host
            && base.port.is_none_or(|port| port == target.port_under(None))
            && (under(&target.segments(), &base.segments(), *exact)
                || under(&target.lenient_segments(), &base.lenient_segments(), *exact))
    }

    fn covers_host(&self, host: &Host) -> bool {
        match (self, host) {
            (Self::Host(own), _) => own == host,
            (Self::Subdomains(apex), Host::Name(name)) => {
                name.strip_suffix(apex).is_some_and(|rest| rest.ends_with('.'))
            }
            (Self::Range(range), Host::Address(address)) => range.contains(address),
            _ => false,
        }
    }
}

impl Entry {
    /// Whether an `asset` entry names this asset or one above it, or a `path` entry covers this file.
    pub fn covers_code(&self, asset: &str, path: &str) -> bool {
        match self.reach {
            Reach::Asset => format!("{asset}.").to_lowercase().starts_with(&format!("{}.", self.value.to_lowercase())),
            Reach::Path => Patterns::try_from(vec![self.value.clone()]).is_ok_and(|patterns| patterns.matches(path)),
            _ => false,
        }
    }
}

fn under(path: &[String], base: &[String], exact: bool) -> bool {
    if exact { path == base } else { path.starts_with(base) }
}

fn domain(value: &str) -> Result<String, String> {
    if value.contains(['*', '/', ':']) {
        return Err(format!(
            "{value:?} is not one host name: use type domain_pattern for *, and url for a port or path"
        ));
    }
    match Host::parse(value)? {
        Host::Name(name) => Ok(name),
        Host::Address(_) => Err(format!("{value:?} is an address: use type ip")),
    }
}

fn pattern(value: &str) -> Result<Reach, String> {
    match value.strip_prefix("*.").filter(|apex| !apex.contains('*')) {
        Some(apex) => domain(apex).map(Reach::Subdomains),
        None => Err(format!("{value:?} must be `*.` and a host name, like *.example.com")),
    }
}

/// Only the standard spelling: 010.0.0.1 is 8.0.0.1 to some programs and 10.0.0.1 to others.
fn address(value: &str) -> Result<Reach, String> {
    let address: IpAddr = value.parse().map_err(|_| format!("{value:?} is not an address like 192.0.2.7 or ::1"))?;
    Ok(Reach::Host(Host::Address(address.to_canonical())))
}

fn range(value: &str) -> Result<Reach, String> {
    let standard = value.split('/').next().and_then(|start| start.parse::<IpAddr>().ok());
    let (Some(start), Ok(range)) = (standard, value.parse::<IpNet>()) else {
        return Err(format!("{value:?} is not a range like 192.0.2.0/24"));
    };
    if start != start.to_canonical() {
        return Err(format!("{value:?} is an IPv4 range: write it as one"));
    }
    if range != range.trunc() {
        return Err(format!("{value:?} is unclear: write {} for the range, or use type ip", range.trunc()));
    }
    Ok(Reach::Range(range))
}

fn url(value: &str, exact: bool) -> Result<Reach, String> {
    let base = Target::parse(value)?;
    let has_user = value.split('/').nth(2).is_some_and(|authority| authority.contains('@'));
    if base.scheme.is_none() || has_user || value.contains(['*', '?', '#']) {
        return Err(format!("{value:?} must be a URL like https://example.com/shop, with no *, query or user"));
    }
    Ok(Reach::Url { base, exact })
}

fn path(value: &str) -> Result<Reach, String> {
    Patterns::try_from(vec![value.to_owned()]).map(|_| Reach::Path)
}
