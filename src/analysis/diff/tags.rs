//! A template's tag binds or escapes each value in it. Without the tag, the same template is plain text.

use super::comparison::{Comparison, lost};
use super::outline::{Outline, Template};
use super::wording::Removal;
use crate::analysis::domain::label::Site;
use crate::analysis::words::WORDS;
use crate::rules::models::SinkKind;

/// One function's templates in a base and at the tip.
struct Templates<'t>([&'t Outline; 2]);

impl<'t> Templates<'t> {
    /// The names in a template's values.
    fn values(&self, side: usize, template: &Template) -> impl Iterator<Item = &'t str> + use<'t> {
        let mentions = self.0[side].mentions[template.values.clone()].iter();
        mentions.map(|it| it.text.as_str()).filter(|text| !text.starts_with('\''))
    }

    /// One side's templates that have the same text or the same values as this one of the base.
    fn alike(&self, side: usize, had: &Template, is_tagged: bool) -> Vec<&'t Template> {
        let is_alike = |it: &Template| it.text == had.text || self.values(side, it).eq(self.values(0, had));
        self.0[side].templates.iter().filter(|it| it.tag.is_empty() != is_tagged && is_alike(it)).collect()
    }
}

impl<'t> Comparison for Templates<'t> {
    type Defence = (&'t Template, SinkKind);

    fn effective(&self) -> impl Iterator<Item = Self::Defence> {
        self.0[0].templates.iter().filter_map(|had| {
            let (_, kind) = WORDS.template_tags.iter().find(|(tags, _)| tags.has(&had.tag))?;
            Some((had, *kind))
        })
    }

    fn is_gone(&self, (had, _): Self::Defence) -> bool {
        let count = |side, is_tagged| self.alike(side, had, is_tagged).len();
        count(1, true) < count(0, true) && count(1, false) > count(0, false)
    }

    /// Each value may now be escaped by hand.
    fn doubt(&self, (had, _): Self::Defence) -> Option<String> {
        let is_new = |name: &&str| name.ends_with('(') && self.values(0, had).all(|old| old != *name);
        let call = self.alike(1, had, false).into_iter().find_map(|now| self.values(1, now).find(is_new))?;
        Some(format!("`{call})` is new, and was not understood"))
    }
}

pub(super) fn lost_tag(versions: [&Outline; 2]) -> Option<Removal<'_>> {
    let function = Templates(versions);
    let ((had, kind), doubt) = lost(&function)?;
    let now = function.alike(1, had, false).into_iter().min_by_key(|it| it.span.line.abs_diff(had.span.line))?;
    Some(Removal {
        rule: kind.rule(),
        left: Site { function: versions[1].function, span: now.span },
        line: had.span.line,
        defence: &had.tag,
        message: format!(
            "This template has lost its tag `{}`, so its values are put into the text as they come.",
            had.tag
        ),
        doubt,
    })
}
