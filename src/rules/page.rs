//! A rule's page, as `bugb explain RULE` prints it and `docs/rules/` holds it.

use super::catalogue::{Language, Rule};

/// The page in Markdown that also reads well as plain text.
pub fn page(rule: &Rule) -> String {
    let severity = format!("{:?}", rule.severity).to_lowercase();
    let mut facts = vec![format!("Rule `{}`", rule.id), format!("severity {severity}")];
    facts.extend(rule.cwe.iter().cloned());
    let mut parts = vec![
        format!("# {}", rule.title),
        format!("{}.", facts.join(", ")),
        wrap(&rule.description),
        "## Fix".to_owned(),
        wrap(&rule.fix),
    ];
    for (language, example) in &rule.examples {
        let name = match language {
            Language::Python => "Python",
            Language::JavaScript => "JavaScript",
        };
        let block = |code: &str| format!("```{}\n{}\n```", name.to_lowercase(), code.trim_end());
        parts.push(format!("## Flawed {name}\n\n{}", block(&example.flawed)));
        parts.push(format!("## Repaired {name}\n\n{}", block(&example.repaired)));
    }
    parts.join("\n\n") + "\n"
}

fn wrap(text: &str) -> String {
    const WIDTH: usize = 80;
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}
