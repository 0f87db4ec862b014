//! A throwaway vault, a client for a server on it, and a stand-in for a model provider.

mod client;
mod gate;
mod hooks;
mod provider;
mod sandbox;
mod system;
mod transcript;

use std::time::{Duration, Instant};

pub use self::client::Client;
pub use self::gate::Gate;
pub use self::hooks::HookSession;
pub use self::provider::{Provider, Seen};
pub use self::sandbox::{SHOP, Sandbox, TASKS, program};
pub use self::system::{has_mode, is_running, native, set_mode, set_modified, signal, symlink};
pub use self::transcript::{ClaudeTranscript, next_timestamp};

/// Waits for something that a background job does. The limit only stops a broken test from hanging.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(25));
    }
}

/// Asserts that `text` holds every one of `parts`.
#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// Has the shape of a GitHub token.
pub fn made_up_key() -> String {
    ["ghp", "_", "7hT2xLq9RzB4mWk1Vd", "8sHy3NcJ6aPe5UoG0f"].concat()
}
