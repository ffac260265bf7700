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

pub use message::{Effect, Purpose, Request, Response};
pub use transport::SCOPE_HEADER;

use super::evidence::{Log, Redactor};
use super::gate::Clearance;
use super::scope::{Denied, Scope, Target};

const MAX_REDIRECTS: usize = 5;
/// How often a wait looks at the kill switch and the clock.
const POLL: Duration = Duration::from_millis(20);

/// Why a call gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the request cannot be sent: {0}")]
    Invalid(String),
    #[error("the scope denies it ({0})")]
    Denied(Denied),
    #[error("the request may change state, which needs --allow-state-change")]
    ChangesState,
    #[error("the operator declined the request (verify.autonomy sets when bugb asks)")]
    Declined,
    #[error("the application did not answer ({0})")]
    NoAnswer(String),
    #[error("the run stopped: {0}")]
    Stopped(Stop),
}

/// Why the door closed for good.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    #[error("it was interrupted")]
    Killed,
    #[error("the scope expired (valid_until)")]
    Expired,
    #[error("the application shows distress: {0}")]
    Distress(&'static str),
    #[error("evidence cannot be kept: {0}")]
    Unlogged(String),
}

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

    /// Sends a request. Each redirect is a call of its own, checked like the first.
    pub fn call(&mut self, request: &Request, purpose: Purpose) -> Result<Response, Refusal> {
        let mut request = request.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.call_once(&request, purpose)?;
            match response.redirect().filter(|_| request.follow_redirects) {
                Some(next) => request = request.redirected(response.status, next),
                None => return Ok(response),
            }
        }
        Err(Refusal::NoAnswer(format!("it redirected more than {MAX_REDIRECTS} times")))
    }

    /// Asks the operator, and still stops on time while they think.
    pub fn ask(&mut self, ask: Ask, question: String) -> Result<(), Refusal> {
        if self.wait_for(move || ask(&question))? { Ok(()) } else { Err(Refusal::Declined) }
    }

    fn call_once(&mut self, request: &Request, purpose: Purpose) -> Result<Response, Refusal> {
        self.keep_going()?;
        let field = match admit(self.scope(), request, purpose, self.controls.allow_state_change) {
            Ok(field) => field,
            Err(refusal) => return self.record(request, purpose, "rules_of_engagement", Err(refusal)),
        };
        if let Some(ask) = self.controls.ask_before_each_request {
            let who = purpose.identity.map(|name| format!(" as {name}")).unwrap_or_default();
            self.ask(ask, self.redactor.known(&format!("Send {} {}{who}?", request.method, request.url)))?;
        }
        self.wait_for_turn()?;
        let (scope, scope_ref, sent) =
            (self.clearance.scope().clone(), self.scope().reference(&field), request.clone());
        let started = Instant::now();
        let outcome = self.wait_for(move || transport::exchange(scope, &sent, &scope_ref)).flatten();
        self.idle_since = Instant::now();
        if let Ok(_) | Err(Refusal::NoAnswer(_)) = outcome {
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
    fn wait_for<T: Send + 'static>(&mut self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Refusal> {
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
