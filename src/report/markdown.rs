//! A comment for a pull request. A repository's text can add no markup, link or mention to it.

use anstream::adapter::strip_str;

use super::summary::{Standing, gap_location};
use super::terminal::by_sink;
use super::{Report, Row};
use crate::text::{clip, count, shown, word};

/// GitHub refuses a comment of more than 65,536 characters. This leaves room for the lists.
const ROOM_FOR_FINDINGS: usize = 30_000;
const LONGEST_TEXT: usize = 400;

impl<'a> Report<'a> {
    pub(super) fn markdown(&self) -> String {
        let facts: Vec<String> = [self.extent()].into_iter().chain(self.others()).collect();
        let mut parts = vec![format!("## bugb: {}", prose(&self.verdict())), format!("bugb {}.", facts.join("; "))];
        parts.extend(self.notices().iter().map(|notice| format!("> {}", prose(notice))));
        let (stopping, others): (Vec<Row>, Vec<Row>) = self.ranked().into_iter().partition(|row| row.stops);
        let (mut room, mut left_out) = (ROOM_FOR_FINDINGS, stopping.len());
        for group in by_sink(&stopping, self.limit()) {
            let section = self.section(&group);
            if self.options.all || section.len() <= room {
                room = room.saturating_sub(section.len());
                left_out -= group.len();
                parts.push(section);
            }
        }
        if left_out > 0 {
            parts.push(format!("... and {}, which `findings.json` lists.", count(left_out, "more finding")));
        }
        parts.extend(self.bullets("Questions", self.markdown_questions()));
        let is_told = |row: &Row| self.is_folded(row) || row.question.is_some();
        let listed =
            others.iter().filter(|row| self.options.all || (row.standing() == Standing::Open && !is_told(row)));
        parts.extend(self.bullets("Findings that do not stop it", listed.map(bullet).collect()));
        parts
            .extend(self.folded().map(|folded| format!("Folded away: {}. `findings.json` lists all.", prose(&folded))));
        let lifts = self.lifts().into_iter().map(|(key, lift)| match key {
            Some(key) => format!("{}, {}", code(key), prose(&lift)),
            None => format!("Switched off {}", prose(&lift)),
        });
        parts.extend(self.bullets("Lifted", lifts.collect()));
        let gaps =
            self.changed_gaps().into_iter().map(|gap| format!("{}: {}", code(&gap_location(gap)), prose(&gap.reason)));
        parts.extend(self.bullets("Not analysed", gaps.collect()));
        parts.join("\n\n") + "\n"
    }

    /// The findings that end at one sink.
    fn section(&self, rows: &[Row<'a>]) -> String {
        let row = &rows[0];
        let mut items = vec![format!("**Verdict:** {}", prose(&row.verdict()))];
        items.extend(row.why_new().map(|reason| format!("**New:** {}", prose(&reason))));
        items.push(format!("**Fix:** {}", prose(&row.finding.fix)));
        items.push(format!("**Key:** {}", code(&row.assessment.key)));
        items.extend(self.fellow_lines(row).iter().map(|line| format!("**Same flaw at** {}", code(line))));
        let act = |(name, command): (&str, String)| {
            format!("**{}{}:** {}", name[..1].to_uppercase(), &name[1..], code(&command))
        };
        items.extend(self.acts(row).into_iter().map(act));
        items.extend(
            rows[1..]
                .iter()
                .map(|other| format!("**Also from** {}: {}", code(&other.origin()), code(&self.decide_command(other)))),
        );
        let trace = strip_str(&self.drawn_trace(row)).to_string();
        let fence = "`".repeat(longest_backticks(&trace).max(2) + 1);
        let title = format!("### {} in {}", prose(self.title(row.finding)), code(&row.location()));
        format!(
            "{title}\n\n{}\n\n{fence}text\n{trace}\n{fence}\n\n- {}",
            prose(&row.finding.message),
            items.join("\n- ")
        )
    }

    fn bullets(&self, title: &str, mut items: Vec<String>) -> Option<String> {
        if items.len() > self.limit() {
            let more = items.split_off(self.limit()).len();
            items.push(format!("... and {more} more"));
        }
        (!items.is_empty()).then(|| format!("### {title}\n\n- {}", items.join("\n- ")))
    }
}

fn bullet(row: &Row) -> String {
    let finding = row.finding;
    let (key, place) = (code(&finding.identity.hex), code(&row.location()));
    format!("{key} {} {} in {place} {}", word(&finding.severity), code(&finding.rule), prose(&row.gate_reason()))
}

pub(super) fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

pub fn code(text: &str) -> String {
    let text = clip(&shown(text), LONGEST_TEXT).into_owned();
    let ticks = "`".repeat(longest_backticks(&text) + 1);
    let padding = if ticks.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{ticks}{padding}{text}{padding}{ticks}")
}

/// A sentence. What it has between backticks stays code, and so does each word that is not plainly a word.
pub(super) fn prose(text: &str) -> String {
    whole_prose(&clip(&shown(text), LONGEST_TEXT))
}

/// [`prose`] of any length, from text that is already safe to show.
pub(super) fn whole_prose(text: &str) -> String {
    let mut words: Vec<String> = Vec::new();
    let mut rest = text.trim();
    while !rest.is_empty() {
        let quoted = rest.strip_prefix('`').and_then(|inside| inside.split_once('`'));
        let (quoted, after) = quoted.map_or((String::new(), rest), |(inside, after)| (code(inside), after));
        let (tail, after) = after.split_once(' ').unwrap_or((after, ""));
        let plain = is_plain(tail) && (!words.is_empty() || !quoted.is_empty() || !starts_a_block(tail));
        words.push(if plain { quoted + tail } else { format!("{quoted} {}", code(tail)).trim_start().to_owned() });
        rest = after.trim_start();
    }
    words.join(" ")
}

/// Escaping is not enough, since GitHub makes links of escaped addresses, `@names` and `#numbers`.
pub(super) fn is_plain(word: &str) -> bool {
    let inner = word.trim_end_matches([',', '.', ':', ';', ')']);
    inner.chars().all(|c| c.is_alphanumeric() || "-'\"(),?/%".contains(c))
}

/// A list item's marker, or a rule.
fn starts_a_block(word: &str) -> bool {
    word.starts_with('-') || (word.starts_with(|c: char| c.is_ascii_digit()) && word.ends_with(['.', ')']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_keeps_words_and_code() {
        assert_eq!(
            prose("The caller's `user_id` reaches `db.run(q)`, twice."),
            "The caller's `user_id` reaches `db.run(q)`, twice."
        );
    }

    #[test]
    fn prose_makes_code_of_markup_links_and_mentions() {
        assert_eq!(
            prose("- ask @team <img src=x> [a](b) www.example.com #1 `x`<b> a`b"),
            "`-` ask `@team` `<img` `src=x>` `[a](b)` `www.example.com` `#1` `x` `<b>` `` a`b ``"
        );
    }
}
