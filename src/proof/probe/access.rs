//! Access control: someone who should be refused gets the answer that its rightful caller gets.

use anyhow::{Context, Result, ensure};

use super::site::Site;
use super::trial::{Attempt, Caller, Probe, Step, Trial, nonce};
use crate::config::{IdentitySettings, VerifySettings};
use crate::proof::door::Response;

pub struct Access<'a> {
    site: Site<'a>,
    /// The object's owner, or the highest identity.
    rightful: &'a IdentitySettings,
    intruders: Vec<Caller<'a>>,
    /// The id of the rightful caller's object, when the test is about one.
    object: Option<String>,
    /// An id, or a part of a path, that names nothing.
    made_up: String,
}

impl<'a> Access<'a> {
    /// One identity reads another's object. Higher ranks are not tried, since they may be entitled to it.
    pub fn to_object(site: Site<'a>, settings: &'a VerifySettings) -> Result<Self> {
        let site = site.keyed_by_object();
        let field = site.field()?;
        let others = |owner: &IdentitySettings| -> Vec<&'a IdentitySettings> {
            let (rank, object) = (owner.rank, site.owned(owner, field));
            settings
                .identities
                .iter()
                .filter(|other| other.rank <= rank && site.owned(other, field) != object)
                .collect()
        };
        let owners =
            settings.identities.iter().filter(|owner| site.owned(owner, field).is_some() && !others(owner).is_empty());
        let rightful = owners.rev().min_by_key(|owner| owner.rank).with_context(|| {
            let collection = site.collection(field);
            format!("it needs an identity with `owns = {{ {collection} = ID }}`, and another of no higher rank")
        })?;
        let (intruders, object) = (Caller::ladder(others(rightful)), site.owned(rightful, field));
        Ok(Self { site, rightful, intruders, object, made_up: nonce().to_string() })
    }

    /// A stranger, or with `roles_too` any identity below the highest, calls a route that should be guarded.
    pub fn to_route(site: Site<'a>, settings: &'a VerifySettings, roles_too: bool) -> Result<Self> {
        let highest = settings.identities.iter().max_by_key(|identity| identity.rank);
        let rightful = highest.context("it needs an identity under verify.identities, whose answer is the control")?;
        let intruders =
            Caller::ladder(settings.identities.iter().filter(|other| roles_too && other.rank < rightful.rank));
        ensure!(!roles_too || intruders.len() > 1, "it needs identities of two ranks under verify.identities");
        Ok(Self { site, rightful, intruders, object: None, made_up: nonce().to_string() })
    }

    /// Pages that greet their reader never match whole, so the owner's marker may stand for the object.
    fn is_same(&self, rightful: &Response, other: &Response) -> bool {
        let marker =
            self.rightful.marker.as_deref().filter(|marker| self.object.is_some() && rightful.body.contains(marker));
        other.is_success() && marker.map_or(rightful.body == other.body, |marker| other.body.contains(marker))
    }
}

impl<'a> Probe<'a> for Access<'a> {
    fn callers(&self) -> Vec<Caller<'a>> {
        self.intruders.clone()
    }

    fn tests_access(&self) -> bool {
        true
    }

    fn steps(&self, caller: Caller<'a>) -> Result<Vec<Step<'a>>> {
        let (rightful, owner) = (Caller::Identity(self.rightful), Some(self.rightful));
        let step = |label: &str, caller, request| Step { label: label.into(), caller, request };
        let request = self.site.request(self.object.as_deref(), owner)?;
        let mut nothing = self.site.request(self.object.as_ref().map(|_| self.made_up.as_str()), owner)?;
        if self.object.is_none() {
            nothing.url.set_path(&format!("{}-{}", request.url.path().trim_end_matches('/'), self.made_up));
        }
        let mut steps = vec![
            step("the request that should be refused", caller, request.clone()),
            step("control, by its rightful caller", rightful, request),
            step("control that names nothing", rightful, nothing),
        ];
        let own = self.object.as_ref().and_then(|_| self.site.owned(caller.identity()?, self.site.field().ok()?));
        if let Some(own) = own {
            steps.push(step(
                "control, on the caller's own object",
                caller,
                self.site.request(Some(&own), caller.identity())?,
            ));
        }
        Ok(steps)
    }

    fn attempt(&self, steps: &[Step<'a>], trial: &mut Trial<'_, 'a>) -> Result<Attempt> {
        let (name, owner) = (steps[0].caller.name(), &self.rightful.name);
        let (answer, control) = (trial.send(&steps[0])?, trial.send(&steps[1])?);
        if !steps[1].succeeded(&control) {
            let how = steps[1].turned_away(&control).unwrap_or(format!("status {}", control.status));
            return Ok(Attempt::Unclear(format!("the control request by {owner} met {how}")));
        }
        if answer.status >= 500 {
            return Ok(Attempt::Unclear(format!("the request met a server error ({})", answer.status)));
        }
        if !steps[0].succeeded(&answer) {
            let how = steps[0].turned_away(&answer).unwrap_or(format!("status {}", answer.status));
            return Ok(match steps.get(3) {
                Some(own) if own.succeeded(&trial.send(own)?) => {
                    Attempt::Held(format!("{name} read their own object, and met {how} at {owner}'s"))
                }
                _ => Attempt::TurnedAway(how),
            });
        }
        let nothing = trial.send(&steps[2])?;
        Ok(if self.is_same(&control, &nothing) {
            Attempt::Unclear("a request that names nothing gets the same answer".into())
        } else if self.is_same(&control, &answer) {
            let what = if self.object.is_some() {
                format!("read {owner}'s object")
            } else {
                format!("got the answer that {owner} gets")
            };
            Attempt::Shown { proof: format!("{name} {what}"), excerpt: Some(answer.body) }
        } else if nothing.is_success() && answer.body == nothing.body {
            Attempt::Held(format!("{name} got the answer for something that does not exist"))
        } else {
            let advice = if self.object.is_some() { format!(": give {owner} a `marker`") } else { String::new() };
            Attempt::Unclear(format!("{name} was answered, but not as {owner} is{advice}"))
        })
    }
}
