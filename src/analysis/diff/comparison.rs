//! The one rule for every kind of defence. It is lost when it had an effect in the base, the tip still does what it
//! protected without it, and nothing else does its job.

/// One subject, such as a route, a function or a value's way to a sink, in a base and at the tip.
pub(super) trait Comparison {
    type Defence: Copy;

    /// The base's defences that had an effect.
    fn effective(&self) -> impl Iterator<Item = Self::Defence>;

    /// Whether the tip lacks it, and still has what it protected.
    fn is_gone(&self, had: Self::Defence) -> bool;

    /// Whether another defence, or the same one in another form, does its job.
    fn is_made_up_for(&self, _had: Self::Defence) -> bool {
        false
    }

    /// What bugb cannot tell, if the loss is only a question.
    fn doubt(&self, _had: Self::Defence) -> Option<String> {
        None
    }

    /// Of losses that are equally sure, the least is the one to tell of.
    fn rank(&self, _had: Self::Defence) -> impl Ord {}
}

/// The subject's surest loss, with its doubt.
pub(super) fn lost<C: Comparison>(subject: &C) -> Option<(C::Defence, Option<String>)> {
    let gone = subject.effective().filter(|had| subject.is_gone(*had) && !subject.is_made_up_for(*had));
    gone.map(|had| (had, subject.doubt(had))).min_by_key(|(had, doubt)| (doubt.is_some(), subject.rank(*had)))
}
