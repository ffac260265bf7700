//! Notices that the target is struggling.

use std::time::Duration;

const IN_A_ROW: usize = 3;
const WINDOW: usize = 10;
const SLOWDOWN: u32 = 4;
/// Below this, a slower answer is noise.
const SLOW: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Monitor {
    /// For each call, whether it failed and how long it took.
    calls: Vec<(bool, Duration)>,
}

impl Monitor {
    /// Takes a call's status (`None` for a reset or a time-out), and names the sign of distress if there is one.
    pub fn observe(&mut self, status: Option<u16>, latency: Duration) -> Option<&'static str> {
        self.calls.push((status.is_none_or(|status| status >= 500), latency));
        let failures = |last: usize| self.calls.iter().rev().take(last).filter(|(failed, _)| *failed).count();
        if status == Some(429) {
            Some("it answered 429, too many requests")
        } else if failures(IN_A_ROW) == IN_A_ROW {
            Some("three calls in a row met a server error or no answer")
        } else if failures(WINDOW) >= WINDOW / 2 {
            Some("five of the last ten calls met a server error or no answer")
        } else {
            self.is_slowing().then_some("its last three answers took over four times as long as usual")
        }
    }

    fn is_slowing(&self) -> bool {
        let (earlier, recent) = self.calls.split_at(self.calls.len().saturating_sub(IN_A_ROW));
        // The first calls set the norm, so that a slow climb does not move it.
        let mut usual: Vec<Duration> = earlier.iter().take(WINDOW).map(|(_, latency)| *latency).collect();
        usual.sort();
        usual
            .get(usual.len() / 2)
            .is_some_and(|median| recent.iter().all(|(_, took)| *took > SLOW.max(*median * SLOWDOWN)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The number of the call at which the run stops.
    fn stops_at(calls: &[(u16, u64)]) -> Option<usize> {
        let mut monitor = Monitor::default();
        let mut observe = |&(status, millis): &(u16, u64)| {
            monitor.observe((status > 0).then_some(status), Duration::from_millis(millis)).is_some()
        };
        calls.iter().position(&mut observe).map(|index| index + 1)
    }

    #[test]
    fn each_sign_stops_the_run_and_ordinary_trouble_does_not() {
        assert_eq!(stops_at(&[(200, 5), (500, 5), (0, 5), (503, 5)]), Some(4));
        assert_eq!(stops_at(&[(500, 5), (200, 5)].repeat(5)), Some(9));
        assert_eq!(stops_at(&[(429, 5)]), Some(1));
        assert_eq!(stops_at(&[(200, 50), (200, 60), (200, 1100), (200, 1500), (200, 2000)]), Some(5));
        assert_eq!(stops_at(&[(200, 1500); 12]), None);
        assert_eq!(stops_at(&[(200, 5), (500, 5), (404, 3000), (403, 5), (200, 5)].repeat(4)), None);
    }
}
