//! A small HTTP server on loopback, for the gate's drills and as the canary that a probe listens on.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use url::Url;

const HEAD_LIMIT: u64 = 16 << 10;
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Debug)]
pub struct Visit {
    pub at: Instant,
    pub path: String,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
}

impl Visit {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }
}

pub enum Reply {
    Status(u16),
    Redirect(Url),
    /// Holds the connection open for a while, and sends nothing.
    Silence,
}

/// It stops listening when dropped.
pub struct Listener {
    address: SocketAddr,
    visits: Option<Arc<Mutex<Vec<Visit>>>>,
}

impl Listener {
    pub fn start(reply: impl Fn(&Visit) -> Reply + Send + 'static) -> std::io::Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = socket.local_addr()?;
        let visits = Arc::new(Mutex::new(Vec::new()));
        let kept = Arc::downgrade(&visits);
        std::thread::spawn(move || {
            for stream in socket.incoming().flatten() {
                let visit = read_visit(&stream);
                let Some(visits) = kept.upgrade() else { break };
                let Some(visit) = visit else { continue };
                visits.lock().unwrap_or_else(PoisonError::into_inner).push(visit.clone());
                drop(visits);
                answer(&stream, reply(&visit));
            }
        });
        Ok(Self { address, visits: Some(visits) })
    }

    pub fn url(&self, path: &str) -> Url {
        let mut url = Url::parse(&format!("http://{}", self.address)).expect("an address makes a URL");
        url.set_path(path);
        url
    }

    pub fn visits(&self) -> Vec<Visit> {
        self.visits.iter().flat_map(|visits| visits.lock().unwrap_or_else(PoisonError::into_inner).clone()).collect()
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.visits = None;
        // Wakes the thread, which then finds the visits gone.
        TcpStream::connect_timeout(&self.address, PATIENCE).ok();
    }
}

fn read_visit(stream: &TcpStream) -> Option<Visit> {
    stream.set_read_timeout(Some(PATIENCE)).ok()?;
    let mut lines = BufReader::new(stream.take(HEAD_LIMIT)).lines().map_while(Result::ok);
    let path = lines.next()?.split(' ').nth(1)?.to_owned();
    let header =
        |line: String| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()));
    Some(Visit { at: Instant::now(), path, headers: lines.map_while(header).collect() })
}

fn answer(mut stream: &TcpStream, reply: Reply) {
    let (status, location) = match reply {
        Reply::Status(status) => (status, String::new()),
        Reply::Redirect(url) => (302, format!("Location: {url}\r\n")),
        Reply::Silence => return std::thread::sleep(PATIENCE),
    };
    // The visit is on record whether or not the caller stays for the answer.
    stream
        .write_all(
            format!("HTTP/1.1 {status} -\r\n{location}Content-Length: 0\r\nConnection: close\r\n\r\n").as_bytes(),
        )
        .ok();
}
