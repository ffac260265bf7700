//! Probes: the least request that shows a flaw on a running application, beside a control.

mod access;
mod injection;
mod results;
mod run;
mod session;
mod site;
mod sql;
mod trial;

use anyhow::{Result, bail, ensure};
use url::Url;

pub use results::{Conclusion, Results, Sources};
pub use run::Prober;
pub use trial::{Caller, Step};

use self::access::Access;
use self::injection::Injection;
use self::site::Site;
use self::trial::Probe;
use crate::config::VerifySettings;
use crate::findings::Finding;
use crate::syntax::facts::Dialect;

/// How one finding would be probed. Making it sends nothing.
pub struct Plan<'a> {
    finding: &'a Finding,
    probe: Box<dyn Probe<'a> + 'a>,
    /// For each caller, from the lowest up, every request that may be sent.
    pub attempts: Vec<(Caller<'a>, Vec<Step<'a>>)>,
}

impl<'a> Plan<'a> {
    /// The error says why the finding cannot be probed.
    pub fn of(finding: &'a Finding, base: &'a Url, settings: &'a VerifySettings) -> Result<Self> {
        let probe = choose(finding, base, settings)?;
        let attempts =
            probe.callers().into_iter().map(|caller| Ok((caller, probe.steps(caller)?))).collect::<Result<_>>()?;
        Ok(Self { finding, probe, attempts })
    }

    /// The name by which a scope can forbid it.
    pub fn action(&self) -> &'a str {
        &self.finding.threat
    }
}

fn choose<'a>(finding: &'a Finding, base: &'a Url, settings: &'a VerifySettings) -> Result<Box<dyn Probe<'a> + 'a>> {
    let site = Site::of(finding, base, settings)?;
    let ordinary = || site.field().map(|field| site.value(field));
    let recipe = match finding.threat.as_str() {
        "idor" => return Ok(Box::new(Access::to_object(site, settings)?)),
        "missing-authentication" => {
            // A lost guard of unknown kind may have been a role check.
            let has_ranks = settings.identities.windows(2).any(|pair| pair[0].rank != pair[1].rank);
            let roles_too = has_ranks && finding.cwe.iter().any(|cwe| cwe == "CWE-862");
            return Ok(Box::new(Access::to_route(site, settings, roles_too)?));
        }
        "missing-authorization" => return Ok(Box::new(Access::to_route(site, settings, true)?)),
        "sql-injection" => return Ok(Box::new(sql::Sql::new(site, settings))),
        "xss" => injection::markup(),
        "open-redirect" => injection::redirect(ordinary()?),
        "template-injection" => injection::template(),
        "code-injection" => injection::code(Dialect::of_path(&finding.place.path) == Some(Dialect::Python)),
        "path-traversal" => injection::traversal(ordinary()?, settings.canary_file.as_ref(), base)?,
        "ssrf" => injection::callback(base)?,
        other => bail!("bugb has no probe for {other}"),
    };
    site.field()?;
    Ok(Box::new(Injection::new(site, settings, recipe)))
}

/// Mistakes in the identities that would make a measurement wrong.
pub fn check_identities(settings: &VerifySettings) -> Result<()> {
    let mut names = std::collections::BTreeSet::from([Caller::Anonymous.name()]);
    for identity in &settings.identities {
        let name = &identity.name;
        ensure!(names.insert(name), "verify.identities: the name {name} is taken");
        ensure!(identity.rank > 0, "verify.identities: {name} has rank 0, which is a stranger's");
        ensure!(
            identity.login.is_some() || !identity.headers.is_empty(),
            "verify.identities: {name} needs `headers` or `login`"
        );
        ensure!(
            identity.marker.as_ref().is_none_or(|marker| !marker.trim().is_empty()),
            "verify.identities: {name} has an empty marker"
        );
    }
    Ok(())
}
