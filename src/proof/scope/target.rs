//! What a request would go to, parsed the way that it would be sent. No name is resolved.

use std::net::{IpAddr, Ipv6Addr};

use percent_encoding::percent_decode_str;
use url::Url;

/// A host in its one spelling: lower case, ASCII, no trailing dot, IPv4 never wrapped in IPv6.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Host {
    Name(String),
    Address(IpAddr),
}

impl Host {
    pub fn parse(text: &str) -> Result<Self, String> {
        let host = url::Host::parse(text).map_err(|error| format!("{text:?} is not a host name ({error})"))?;
        Ok(match host {
            url::Host::Ipv4(address) => Self::Address(address.into()),
            url::Host::Ipv6(address) => Self::Address(IpAddr::from(address).to_canonical()),
            url::Host::Domain(name) => {
                let name = name.strip_suffix('.').unwrap_or(&name);
                let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
                if !name.split('.').all(|label| !label.is_empty() && label.bytes().all(plain)) {
                    return Err(format!("{text:?} is not a host name"));
                }
                Self::Name(name.to_owned())
            }
        })
    }
}

impl std::fmt::Display for Host {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Name(name) => name.fmt(out),
            Self::Address(address) => address.fmt(out),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub host: Host,
    /// `None` for a bare host.
    pub scheme: Option<String>,
    /// `None` for the scheme's own.
    pub port: Option<u16>,
    pub path: String,
}

impl Target {
    /// A URL, or a host with an optional port and path.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        // Clients disagree about which host such a text names.
        if text.contains(|letter: char| letter == '\\' || letter.is_whitespace() || letter.is_control()) {
            return Err(format!("{text:?} holds a backslash, a space or a control character, so its host is unclear"));
        }
        if text.parse::<ipnet::IpNet>().is_ok() {
            return Err(format!("{text:?} is a range: check one address at a time"));
        }
        let has_scheme = text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?', '#']));
        let written = match text.parse::<Ipv6Addr>() {
            Ok(_) => format!("http://[{text}]"),
            Err(_) if has_scheme => text.to_owned(),
            Err(_) => format!("http://{text}"),
        };
        let url = Url::parse(&written).map_err(|error| format!("{text:?} is not a URL or a host ({error})"))?;
        let target = Self::of(&url)?;
        Ok(if has_scheme { target } else { Self { scheme: None, ..target } })
    }

    pub fn of(url: &Url) -> Result<Self, String> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(format!("only http and https can be tested, not {}", url.scheme()));
        }
        let host = Host::parse(url.host_str().unwrap_or_default())?;
        Ok(Self { host, scheme: Some(url.scheme().to_owned()), port: url.port(), path: url.path().to_owned() })
    }

    /// The port that a connection would use, taking a bare host for `scheme`.
    pub fn port_under(&self, scheme: Option<&str>) -> u16 {
        self.port.unwrap_or(if self.scheme.as_deref().or(scheme) == Some("https") { 443 } else { 80 })
    }

    /// The path's segments as they are sent.
    pub fn segments(&self) -> Vec<String> {
        self.path.split('/').filter(|segment| !segment.is_empty()).map(str::to_owned).collect()
    }

    /// The segments as the most lenient server reads them: decoded, in any case, `..` and `;parameters` resolved.
    pub fn lenient_segments(&self) -> Vec<String> {
        let decoded = percent_decode_str(&self.path).decode_utf8_lossy().to_lowercase();
        let mut segments = Vec::new();
        for segment in decoded.split(['/', '\\']) {
            match segment.split(';').next().unwrap_or_default() {
                "" | "." => {}
                ".." => drop(segments.pop()),
                name => segments.push(name.to_owned()),
            }
        }
        segments
    }
}

pub fn is_loopback(url: &Url) -> bool {
    Target::of(url).is_ok_and(|target| match target.host {
        Host::Name(name) => name == "localhost",
        Host::Address(address) => address.is_loopback(),
    })
}
