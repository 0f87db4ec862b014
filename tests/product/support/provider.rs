use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tiny_http::{Header, Response, Server};

/// A request that reached the stand-in.
#[derive(Clone, Debug)]
pub struct Seen {
    pub path: String,
    pub authorization: Option<String>,
    pub body: Value,
}

/// A model provider of the test's own, on a free loopback port.
pub struct Provider {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    server: Arc<Server>,
}

impl Provider {
    /// `answer` gives the status and the body. A 429 comes with `Retry-After: 0`.
    pub fn start(answer: impl Fn(&Seen) -> (u16, String) + Send + Sync + 'static) -> Self {
        let (server, seen, answer) = (
            Arc::new(Server::http("127.0.0.1:0").unwrap()),
            Arc::<Mutex<Vec<Seen>>>::default(),
            Arc::new(answer),
        );
        let provider = Self {
            url: format!("http://{}", server.server_addr()),
            seen: Arc::clone(&seen),
            server: Arc::clone(&server),
        };
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let authorization = request
                    .headers()
                    .iter()
                    .find(|header| header.field.equiv("authorization"))
                    .map(|header| header.value.to_string());
                let one = Seen {
                    path: request.url().to_owned(),
                    authorization,
                    body: serde_json::from_reader(request.as_reader()).unwrap_or_default(),
                };
                seen.lock().push(one.clone());
                let answer = Arc::clone(&answer);
                std::thread::spawn(move || {
                    let (status, body) = answer(&one);
                    let header =
                        if status == 429 { "Retry-After: 0" } else { "Content-Type: application/json" };
                    request.respond(
                        Response::from_string(body)
                            .with_status_code(status)
                            .with_header(header.parse::<Header>().unwrap()),
                    )
                });
            }
        });
        provider
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().clone()
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.server.unblock();
    }
}
