use serde_json::json;

use super::*;
use crate::proof::gate::rehearsal;
use crate::proof::listener::{Listener, Reply};
use crate::proof::scope::tests::scope_with;

fn door(edit: impl FnOnce(&mut serde_json::Value)) -> (Door, tempfile::TempDir) {
    let (clearance, folder) = rehearsal(scope_with(edit)).unwrap();
    (Door::open(clearance, Controls::default()), folder)
}

#[test]
fn credentials_follow_a_redirect_only_within_their_origin() {
    let other = Listener::start(|_| Reply::Status(200)).unwrap();
    let away = other.url("/away");
    let first = Listener::start(move |visit| match visit.path.as_str() {
        "/" => Reply::Redirect(format!("http://{}/near", visit.header("host").unwrap()).parse().unwrap()),
        _ => Reply::Redirect(away.clone()),
    })
    .unwrap();
    let credentials = vec![("x-api-key".into(), "value".into())];
    let request = Request { credentials, ..Request::new("GET", first.url("/")) };
    assert_eq!(door(|_| {}).0.call(&request, Purpose::default()).unwrap().url, other.url("/away"));
    assert_eq!(first.visits()[1].header("x-api-key"), Some("value"));
    assert_eq!(other.visits()[0].header("x-api-key"), None);
}

#[test]
fn an_allowed_name_cannot_lead_to_an_excluded_address() {
    let server = Listener::start(|_| Reply::Status(200)).unwrap();
    let mut url = server.url("/");
    url.set_host(Some("localhost")).unwrap();
    let (mut door, _folder) = door(|scope| scope["out_of_scope"] = json!([{"type": "cidr", "value": "127.0.0.0/8"}]));
    let refusal = door.call(&Request::new("GET", url), Purpose::default()).unwrap_err();
    assert!(matches!(&refusal, Refusal::Denied(denied) if denied.field == "out_of_scope[0]"), "{refusal}");
    assert!(server.visits().is_empty());
}

#[test]
fn what_is_not_admitted_is_logged_and_never_sent() {
    let server = Listener::start(|_| Reply::Status(200)).unwrap();
    let (mut door, _folder) = door(|_| {});
    let read = Request::new("GET", server.url("/"));
    let other_site = Request { headers: vec![("Host".into(), "other.example".into())], ..read.clone() };
    let mut refusal =
        |request: &Request, action| door.call(request, Purpose { action, ..Purpose::default() }).unwrap_err();
    assert_eq!(refusal(&Request::new("delete", server.url("/")), ""), Refusal::ChangesState);
    assert!(matches!(refusal(&read, "Data-Exfiltration"), Refusal::Denied(_)));
    assert!(matches!(refusal(&other_site, ""), Refusal::Invalid(_)));
    assert!(server.visits().is_empty());
    assert_eq!(door.log().records().len(), 3);
}

#[test]
fn the_door_closes_when_the_scope_expires_during_a_wait() {
    let server = Listener::start(|_| Reply::Status(200)).unwrap();
    let (mut door, _folder) = door(|scope| {
        scope["valid_until"] = json!(Timestamp::now() + Duration::from_millis(500));
        scope["rules_of_engagement"]["max_requests_per_second"] = json!(0.01);
    });
    let outcome = door.call(&Request::new("GET", server.url("/")), Purpose::default());
    assert_eq!(outcome.unwrap_err(), Refusal::Stopped(Stop::Expired));
    assert!(server.visits().is_empty());
}
