//! Turns the refs of a push into the comparisons to make.

use anyhow::Result;

use crate::pipeline::Push;
use crate::repo::{Commit, Git, ObjectId, Outgoing, RefUpdate};
use crate::report;

pub(super) const REPORT_OPTIONS: report::Options = report::Options { all: false, push: true };

/// One comparison, and the refs that it stands for.
struct Comparison {
    refs: Vec<(String, ObjectId)>,
    tip: Commit,
    outgoing: Outgoing,
    /// What the user should know of its bases.
    notice: Option<String>,
}

/// The distinct comparisons that `updates` call for. Between them they search all that is sent for secrets.
pub(super) fn pushes(git: &Git, remote: Option<&str>, updates: &[RefUpdate]) -> Result<Vec<(Push, Option<String>)>> {
    let commit = |id: Option<_>| id.map_or(Ok(None), |id| git.commit(id));
    let old_tips = updates.iter().map(|update| commit(update.old)).collect::<Result<Vec<_>>>()?;
    let published: Vec<_> = old_tips.iter().flatten().map(|old| old.id).collect();
    let (mut comparisons, mut without_code) = (Vec::<Comparison>::new(), Vec::new());
    for (update, old_tip) in updates.iter().zip(old_tips) {
        let name = update.short_name().to_owned();
        let Some(new) = update.new else { continue };
        let Some(tip) = git.commit(new)? else {
            without_code.push((name, new));
            continue;
        };
        let unknown = update.old.filter(|_| old_tip.is_none()).map(|old| old.short());
        let notice =
            unknown.map(|old| format!("the remote's {name} is at {old}, which was never fetched, so it is no base"));
        let outgoing = git.outgoing(&tip, old_tip, &published)?;
        match comparisons.iter_mut().find(|other| other.tip == tip && other.outgoing.bases == outgoing.bases) {
            Some(same) => same.refs.push((name, new)),
            None => comparisons.push(Comparison { refs: vec![(name, new)], tip, outgoing, notice }),
        }
    }
    // A ref that is its own base adds no code. One is enough for the report, however many tags are pushed.
    let adds_no_code = |it: &Comparison| it.outgoing.bases.contains(&it.tip);
    comparisons.sort_by_key(adds_no_code);
    let kept = comparisons.partition_point(|it| !adds_no_code(it)).max(1).min(comparisons.len());
    without_code.extend(comparisons.drain(kept..).flat_map(|it| it.refs));
    match comparisons.first_mut() {
        Some(first) => first.refs.append(&mut without_code),
        None if without_code.is_empty() => {}
        // Tags of files alone are judged by the settings and decisions that are checked out.
        None => {
            let tip = git.require("HEAD")?;
            let outgoing = Outgoing { commits: Vec::new(), bases: vec![tip.clone()] };
            comparisons.push(Comparison { refs: without_code, tip, outgoing, notice: None });
        }
    }
    let holdings = git.holdings(remote, updates)?;
    let push = |Comparison { refs, tip, outgoing, notice }| {
        let sent = git.sent(&refs, outgoing.commits, &holdings)?;
        Ok((Push { name: refs[0].0.clone(), tip, bases: outgoing.bases, sent }, notice))
    };
    comparisons.into_iter().map(push).collect()
}
