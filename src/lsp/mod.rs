//! The backend for editors, which speaks the Language Server Protocol.
//!
//! One thread owns all state and sleeps on one channel. The client's messages arrive there, and so does each
//! analysis when its own thread has finished.

mod annotations;
mod client;
mod code_actions;
mod commands;
mod completion;
mod diagnostics;
mod events;
mod lenses;
mod project;
mod refusal;
mod rename;
mod requests;
mod server;
mod text;
pub mod transport;
mod view;

use std::sync::mpsc;

use events::Event;

/// Serves standard input and output, and returns whether the client asked to shut down before it left.
pub fn serve() -> bool {
    let (sender, events) = mpsc::channel();
    let mut server = server::Server::new(sender.clone());
    std::thread::spawn(move || {
        let mut input = std::io::stdin().lock();
        while let Ok(Some(read)) = transport::read(&mut input) {
            let _ = sender.send(read.map_or_else(Event::Malformed, Event::Message));
        }
        let _ = sender.send(Event::InputEnded);
    });
    while let Ok(first) = events.recv() {
        // A burst of edits is taken whole, and so analysed once.
        for event in [first].into_iter().chain(events.try_iter()) {
            if server.handle(event).is_break() {
                return server.was_shut_down();
            }
        }
        server.start_analyses();
    }
    false
}
