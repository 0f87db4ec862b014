//! The optional daemon, which serves all clients of one vault from a single process.
//!
//! `listen.rs` is the daemon itself; read that first. It publishes its port and token through `state_file.rs`. A client
//! talks to a stdio server whose `relay.rs` forwards each tool call over `connection.rs`, and which runs the call
//! itself if no daemon answers. `service.rs` builds the files that make the system keep the daemon running.

mod connection;
pub mod listen;
pub mod relay;
pub mod service;
pub mod state_file;
