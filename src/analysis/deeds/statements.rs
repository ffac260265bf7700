//! What SQL text does beyond reading.

use crate::analysis::domain::value::HOLE;
use crate::analysis::output::ChangeKind;
use crate::analysis::words::List;
use crate::analysis::words::effects::LISTS;

/// What the statements in `text` do beyond reading.
pub(super) fn sql_change(text: &str) -> Option<ChangeKind> {
    let unquoted = text.split('\'').step_by(2).collect::<Vec<_>>().join(" ").to_lowercase();
    let of_statement = |statement: &str| {
        let is_word = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == HOLE;
        let tokens: Vec<_> = statement.split(|letter| !is_word(letter)).filter(|token| !token.is_empty()).collect();
        let has = |wanted: &List| tokens.iter().any(|token| wanted.has(token));
        let updates = tokens.windows(2).any(|pair| pair[1] == "update" && pair[0] != "for");
        match *tokens.first()? {
            "create" if tokens.windows(3).any(|words| words == ["if", "not", "exists"]) => None,
            _ if has(&LISTS.sql_deleting) => Some(ChangeKind::Deletes),
            verb if LISTS.sql_changing_verbs.has(verb) => Some(ChangeKind::Changes),
            _ if updates || has(&LISTS.sql_writing) => Some(ChangeKind::Changes),
            verb if LISTS.sql_harmless_verbs.has(verb) => None,
            _ => Some(ChangeKind::Unknown),
        }
    };
    unquoted.split(';').filter_map(of_statement).max()
}

#[cfg(test)]
mod tests {
    use super::ChangeKind::*;
    use super::*;

    #[test]
    fn sql_is_judged_by_every_statement_and_not_by_names_or_quoted_text() {
        let expected = [
            ("SELECT last_update, deleted FROM t WHERE kind = 'delete' FOR UPDATE", None),
            ("CREATE TABLE IF NOT EXISTS t (a REFERENCES u ON DELETE CASCADE); PRAGMA foreign_keys = ON", None),
            ("SELECT 1; UPDATE t SET a = \u{1}", Some(Changes)),
            ("WITH old AS (DELETE FROM t RETURNING *) SELECT * FROM old", Some(Deletes)),
            ("SELECT * INTO copy FROM t", Some(Changes)),
            ("replace into t values (?)", Some(Changes)),
            ("\u{1} WHERE id = 1", Some(Unknown)),
        ];
        for (text, change) in expected {
            assert_eq!(sql_change(text), change, "{text}");
        }
    }
}
