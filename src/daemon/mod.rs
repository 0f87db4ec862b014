//! The optional daemon, the relay that uses it, and the files that have a system keep it running.

mod connection;
pub mod listen;
pub mod relay;
pub mod service;
pub mod state_file;
