//! nmap's XML: each host that is up, and each of its open ports.

use std::io::BufRead;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use quick_xml::events::{BytesStart, Event};

use super::record::{Asset, brief};
use super::{Sink, stream};

#[derive(Default)]
struct Host {
    is_up: bool,
    address: String,
    names: Vec<String>,
    ports: Vec<Port>,
}

#[derive(Default)]
struct Port {
    /// Such as `443/tcp`.
    name: String,
    is_open: bool,
    service: String,
}

pub fn read(path: &Path, sink: Sink) -> Result<()> {
    let mut reader = quick_xml::Reader::from_reader(stream::open(path)?);
    read_hosts(&mut reader, sink).with_context(|| format!("at byte {}", reader.buffer_position()))
}

fn read_hosts(reader: &mut quick_xml::Reader<impl BufRead>, sink: Sink) -> Result<()> {
    let (mut buffer, mut host, mut has_begun, mut has_ended) = (Vec::new(), Host::default(), false, false);
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer)? {
            Event::Start(element) | Event::Empty(element) => {
                ensure!(has_begun || element.name().0 == "nmaprun", "this XML is not nmap's");
                has_begun = true;
                host.note(&element)?;
            }
            Event::End(element) if element.name().0 == "host" => std::mem::take(&mut host).send(sink)?,
            Event::End(element) => has_ended = element.name().0 == "nmaprun",
            Event::Eof => break,
            _ => {}
        }
    }
    ensure!(has_ended, "the file ends before </nmaprun>: was the scan cut short?");
    Ok(())
}

impl Host {
    fn note(&mut self, element: &BytesStart) -> Result<()> {
        let get = |name: &str| -> Result<String> {
            let Some(attribute) = element.try_get_attribute(name)? else { return Ok(String::new()) };
            Ok(attribute.normalized_value(quick_xml::XmlVersion::Implicit1_0)?.into_owned())
        };
        match (element.name().0, self.ports.last_mut()) {
            // A <hosthint> comes first with the same children.
            ("host", _) => *self = Self::default(),
            ("status", _) => self.is_up = get("state")? == "up",
            ("address", _) if get("addrtype")? != "mac" => self.address = brief(&get("addr")?),
            ("hostname", _) => self.names.push(get("name")?),
            ("port", _) => {
                self.ports.push(Port { name: format!("{}/{}", get("portid")?, get("protocol")?), ..Port::default() })
            }
            ("state", Some(port)) => port.is_open = get("state")? == "open",
            ("service", Some(port)) => port.service = [get("name")?, get("product")?, get("version")?].join(" "),
            _ => {}
        }
        Ok(())
    }

    fn send(mut self, sink: Sink) -> Result<()> {
        if !self.is_up {
            return Ok(());
        }
        ensure!(!self.address.is_empty(), "a host has no address");
        self.names.dedup();
        sink(Asset::item("nmap", self.address.clone(), &self.names.join(", ")))?;
        let host = if self.address.contains(':') { format!("[{}]", self.address) } else { self.address };
        let mut open = self.ports.iter().filter(|port| port.is_open);
        open.try_for_each(|port| sink(Asset::item("nmap", brief(&format!("{host}:{}", port.name)), &port.service)))
    }
}
