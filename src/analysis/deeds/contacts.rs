//! The outside services that a handler calls.

use std::sync::Arc;

use super::notes::is_in_handler;
use super::state::WithDeeds;
use crate::analysis::domain::value::{Foreign, Value};
use crate::analysis::interp::Machine;
use crate::analysis::surface::Service;
use crate::analysis::words::effects::LISTS;

/// A call into a library that is the client of one service.
pub(super) fn note_client(machine: &mut Machine<impl WithDeeds>, node: &Arc<Foreign>) {
    if node.imported && !node.live && is_in_handler(machine) {
        let service = node.chain().last().and_then(|root| LISTS.services.get(&root.step));
        service.into_iter().for_each(|&name| note(machine, Service::Named(name)));
    }
}

/// An outgoing request to `address`.
pub(super) fn note_request(machine: &mut Machine<impl WithDeeds>, node: &Arc<Foreign>, address: &Value) {
    let is_client = node.chain().last().is_some_and(|root| LISTS.services.contains_key(&root.step));
    if is_in_handler(machine) && !is_client {
        service_at(address.template().unwrap_or_default()).into_iter().for_each(|it| note(machine, it));
    }
}

fn note(machine: &mut Machine<impl WithDeeds>, service: Service) {
    if !machine.deeds.services.contains(&service) {
        machine.deeds.services.push(service);
    }
}

/// `None` for the application itself.
fn service_at(address: &str) -> Option<Service> {
    let Some((_, rest)) = address.split_once("://").filter(|(scheme, _)| scheme.chars().all(char::is_alphabetic))
    else {
        return (!address.starts_with('/')).then_some(Service::AnyHost);
    };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    // What stands before an `@` is a credential.
    let host = authority.rsplit('@').next()?.split(':').next()?.to_ascii_lowercase();
    let is_spelled = host.contains('.') && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
    match host.as_str() {
        "localhost" | "127.0.0.1" => None,
        _ if is_spelled && host.ends_with(char::is_alphabetic) => Some(Service::Host(host.as_str().into())),
        _ => Some(Service::AnyHost),
    }
}
