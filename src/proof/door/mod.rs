//! The one door: the only code that can send a request to a target.
//!
//! Every call is validated, checked against the scope, held to the rate cap, sent, parsed and logged. `call` takes
//! `&mut self` and a project has one door open at a time, so there is one connection at most, which meets any cap.

mod capture;
mod distress;
mod message;
#[cfg(test)]
mod tests;
mod transport;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use jiff::Timestamp;

pub use message::{Effect, Purpose, Refusal, Request, Response, Stop};
pub use transport::SCOPE_HEADER;

use super::clearance::Clearance;
use super::evidence::{Log, Redactor};
use super::scope::{Scope, Target};

const MAX_REDIRECTS: usize = 5;
/// How often a wait looks at the kill switch and the clock.
const POLL: Duration = Duration::from_millis(20);

#[derive(Clone, Default)]
pub struct KillSwitch(Arc<AtomicBool>);

impl KillSwitch {
    pub fn pull(&self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

/// Puts a question to the operator, and says whether they agreed.
pub type Ask = fn(&str) -> bool;

#[derive(Clone, Default)]
pub struct Controls {
    pub kill: KillSwitch,
    pub allow_state_change: bool,
    pub ask_before_each_request: Option<Ask>,
}

/// Whoever keeps cookies between the requests of one call, and may decline a redirect that the scope allows.
pub trait Browser {
    fn saw(&mut self, _request: &Request, _answer: &Response, _redactor: &mut Redactor) {}

    /// The request to send next, in place of the one that a redirect of `from` asks for.
    fn follow(&self, _from: &Request, next: Request) -> Result<Request, Refusal> {
        Ok(next)
    }
}

/// A caller that keeps nothing.
impl Browser for () {}

pub struct Door {
    clearance: Clearance,
    controls: Controls,
    monitor: distress::Monitor,
    /// When the last call ended. Counting from there, no jitter lets the target see more than the cap.
    idle_since: Instant,
    stop: Option<Stop>,
    pub redactor: Redactor,
}

impl Door {
    pub fn open(clearance: Clearance, controls: Controls) -> Self {
        let (monitor, redactor) = Default::default();
        Self { clearance, controls, monitor, idle_since: Instant::now(), stop: None, redactor }
    }

    pub fn scope(&self) -> &Scope {
        self.clearance.scope()
    }

    pub fn log(&mut self) -> &mut Log {
        self.clearance.log()
    }

    pub fn stopped(&self) -> Option<&Stop> {
        self.stop.as_ref()
    }

    pub fn uses_proxy() -> bool {
        transport::config().proxy().is_some()
    }

    pub fn call(&mut self, request: &Request, purpose: Purpose) -> Result<Response, Refusal> {
        self.call_with(request, purpose, &mut ())
    }

    /// Sends a request. Each redirect is a call of its own, checked like the first. One that is refused is logged,
    /// and the answer that asked for it is given.
    pub fn call_with(
        &mut self,
        request: &Request,
        purpose: Purpose,
        browser: &mut dyn Browser,
    ) -> Result<Response, Refusal> {
        let mut request = request.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.call_once(&request, purpose)?;
            browser.saw(&request, &response, &mut self.redactor);
            let is_wanted = |to: &url::Url| request.follow_redirects || request.only_gains_slash(to);
            let Some(to) = response.redirect().filter(is_wanted) else { return Ok(response) };
            let next = request.redirected(response.status, to);
            match admit(self.scope(), &next, purpose, true).and_then(|_| browser.follow(&request, next.clone())) {
                Ok(next) => request = next,
                Err(refusal) => {
                    return match self.record(&next, purpose, "rules_of_engagement", Err(refusal)) {
                        Err(stop @ Refusal::Stopped(_)) => Err(stop),
                        refused => Ok(Response { unfollowed: refused.err(), ..response }),
                    };
                }
            }
        }
        Err(Refusal::NoAnswer(format!("it redirected more than {MAX_REDIRECTS} times")))
    }

    /// Asks the operator, and still stops on time while they think.
    pub fn ask(&mut self, ask: Ask, question: String) -> Result<(), Refusal> {
        if self.wait_for(move || ask(&question))? { Ok(()) } else { Err(Refusal::Declined) }
    }

    /// Asks, if the operator wants to be asked before each request.
    pub fn ask_first(&mut self, question: String) -> Result<(), Refusal> {
        self.controls.ask_before_each_request.map_or(Ok(()), |ask| self.ask(ask, self.redactor.known(&question)))
    }

    fn call_once(&mut self, request: &Request, purpose: Purpose) -> Result<Response, Refusal> {
        self.keep_going()?;
        let field = match admit(self.scope(), request, purpose, self.controls.allow_state_change) {
            Ok(field) => field,
            Err(refusal) => return self.record(request, purpose, "rules_of_engagement", Err(refusal)),
        };
        let who = purpose.identity.map(|name| format!(" as {name}")).unwrap_or_default();
        self.ask_first(format!("Send {} {}{who}?", request.method, request.url))?;
        self.wait_for_turn()?;
        let (scope, scope_ref, sent) =
            (self.clearance.scope().clone(), self.scope().reference(&field), request.clone());
        let started = Instant::now();
        let outcome = self.wait_for(move || transport::exchange(scope, &sent, &scope_ref)).flatten();
        self.idle_since = Instant::now();
        let is_provoked = request.may_fail && outcome.as_ref().is_ok_and(|answer| (500..=502).contains(&answer.status));
        if !is_provoked && matches!(outcome, Ok(_) | Err(Refusal::NoAnswer(_))) {
            let status = outcome.as_ref().ok().map(|response| response.status);
            self.stop = self.monitor.observe(status, started.elapsed()).map(Stop::Distress);
        }
        self.record(request, purpose, &field, outcome)
    }

    fn record(
        &mut self,
        request: &Request,
        purpose: Purpose,
        field: &str,
        outcome: Result<Response, Refusal>,
    ) -> Result<Response, Refusal> {
        let (entry, payload) = capture::capture(self.scope(), field, request, purpose, &outcome, &self.redactor);
        match self.log().append(entry, Some(payload.as_bytes())) {
            Ok(_) => outcome,
            Err(error) => Err(self.close(Stop::Unlogged(format!("{error:#}")))),
        }
    }

    fn wait_for_turn(&mut self) -> Result<(), Refusal> {
        let turn = self.idle_since + Duration::from_secs_f64(self.scope().rules.max_requests_per_second.recip());
        while let Some(left) = turn.checked_duration_since(Instant::now()) {
            std::thread::sleep(left.min(POLL));
            self.keep_going()?;
        }
        self.keep_going()
    }

    /// Runs blocking work on a thread of its own, which is abandoned if the door closes meanwhile.
    pub fn wait_for<T: Send + 'static>(&mut self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Refusal> {
        self.keep_going()?;
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(work()));
        loop {
            match receiver.recv_timeout(POLL) {
                Ok(done) => return Ok(done),
                Err(mpsc::RecvTimeoutError::Timeout) => self.keep_going()?,
                Err(mpsc::RecvTimeoutError::Disconnected) => return Err(self.close(Stop::Killed)),
            }
        }
    }

    fn keep_going(&mut self) -> Result<(), Refusal> {
        let stop = match &self.stop {
            Some(stop) => stop.clone(),
            None if self.controls.kill.0.load(Ordering::SeqCst) => Stop::Killed,
            None if self.scope().check_fresh(Timestamp::now()).is_err() => Stop::Expired,
            None => return Ok(()),
        };
        Err(self.close(stop))
    }

    fn close(&mut self, stop: Stop) -> Refusal {
        self.stop = Some(stop.clone());
        Refusal::Stopped(stop)
    }
}

/// Decides on a request without sending it, and gives the scope's field that allows it.
pub fn admit(scope: &Scope, request: &Request, purpose: Purpose, allow_state_change: bool) -> Result<String, Refusal> {
    if !request.url.username().is_empty() || request.url.password().is_some() {
        return Err(Refusal::Invalid("its URL holds a user name or password".into()));
    }
    // Another Host would reach another site at an allowed address.
    let reserved = |name: &&String| ["host", SCOPE_HEADER].iter().any(|own| name.eq_ignore_ascii_case(own));
    if let Some(name) = request.headers.iter().chain(&request.credentials).map(|(name, _)| name).find(reserved) {
        return Err(Refusal::Invalid(format!("only bugb sets the {name} header")));
    }
    let actions = [purpose.action, request.effect().action()];
    let allowed = scope.check(Target::of(&request.url), &actions, Timestamp::now()).map_err(Refusal::Denied)?;
    if request.effect() == Effect::StateChange && !allow_state_change {
        return Err(Refusal::ChangesState);
    }
    Ok(allowed.field)
}
