//! The requests by which a page gets its data from the application's routes.

use std::sync::Arc;

use super::state::Machine;
use crate::analysis::domain::value::{Args, Foreign, HOLE, Value};
use crate::analysis::facts::PageData;
use crate::analysis::words::WORDS;
use crate::rules::models::pages::Request;
use crate::syntax::ir::Name;

/// What the call gives: an answer that remembers its request.
pub(super) fn request(machine: &mut Machine, row: &Request, node: &Arc<Foreign>, args: &Args) -> Option<Value> {
    let request = match &row.url {
        Some(url) => {
            let url = machine.one(url, args).unwrap_or_default();
            let named = machine.optional(&row.method, args).and_then(|method| method.text());
            let method = named.or(Some(node.name()).filter(|name| WORDS.file_method.has(name)));
            let path = url.template().and_then(|url| url.split(['?', '#']).next()).unwrap_or_default();
            format!(
                "{} {}",
                method.map_or("GET".to_owned(), |it| it.to_ascii_uppercase()),
                path.replace("$$hole", &HOLE.to_string())
            )
        }
        None => {
            let members = node.chain().skip(1).take_while(|step| step.args.is_none() && step.parent.is_some());
            let mut names: Vec<_> = members.map(|step| step.step.as_str()).collect();
            names.reverse();
            format!("QUERY {}", Some(names.join(".")).filter(|name| !name.is_empty())?)
        }
    };
    let label = PageData::label(&request, Name::default(), WORDS.unnamed_reply, machine.here());
    let answer = machine.foreign_named("page.Answer", false).with_labels([label]);
    row.fills.iter().for_each(|member| machine.store(&args.receiver, *member, answer.clone()));
    let mut callbacks = machine.select_all(&row.callbacks, args);
    callbacks.retain(Value::is_function);
    for callback in callbacks {
        machine.aside(|machine| machine.call_back(&callback, &Args::of([answer.clone()])));
    }
    Some(answer)
}
