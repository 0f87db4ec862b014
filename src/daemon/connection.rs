//! An HTTP connection to the daemon. Any process can listen on the port of a dead daemon, so the listener must first
//! prove that it knows the token, on the same connection that then carries the request.

use axum::body::{Body, Bytes};
use axum::http::{Method, Request, header};
use http_body_util::{BodyExt, Limited};
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use subtle::ConstantTimeEq;
use tokio::net::TcpStream;

use super::state_file::{DaemonState, random_token};

/// Larger than any reply of the daemon.
const MAX_RESPONSE_BYTES: usize = 16 << 20;

pub struct Connection<'a> {
    state: &'a DaemonState,
    sender: SendRequest<Body>,
}

impl<'a> Connection<'a> {
    /// Connects to the daemon's port and challenges the listener to prove that it knows the token. `None` if the
    /// connection fails or the proof is wrong.
    pub async fn open_verified(state: &'a DaemonState) -> Option<Self> {
        let mut connection = Self::open_unverified(state).await?;
        let challenge = random_token().ok()?;
        let proof = connection.send(Request::get(format!("/proof?{challenge}")), Body::empty()).await?;
        let is_valid = bool::from(proof.ct_eq(state.proof(&challenge).as_bytes()));
        if is_valid { Some(connection) } else { None }
    }

    /// Connects to whichever process listens on the daemon's port.
    async fn open_unverified(state: &'a DaemonState) -> Option<Self> {
        let stream = TcpStream::connect(("127.0.0.1", state.port)).await.ok()?;
        stream.set_nodelay(true).ok()?;
        let (sender, connection) = http1::handshake(TokioIo::new(stream)).await.ok()?;
        tokio::spawn(connection);
        Some(Self { state, sender })
    }

    /// Sends a request with the bearer token: a POST of `body`, or a GET if there is none. Returns the response's JSON,
    /// or `None` on any failure.
    pub async fn request_json(
        &mut self,
        path: &str,
        headers: &[(&str, &str)],
        body: Option<&Value>,
    ) -> Option<Value> {
        let mut request = Request::builder()
            .method(if body.is_some() { Method::POST } else { Method::GET })
            .uri(path)
            .header(header::AUTHORIZATION, format!("Bearer {}", self.state.token));
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let body = body.map_or(Body::empty(), |body| body.to_string().into());
        serde_json::from_slice(&self.send(request, body).await?).ok()
    }

    /// Sends `request` with the daemon's `Host` header. Returns the response's body, whatever its status.
    async fn send(&mut self, request: axum::http::request::Builder, body: Body) -> Option<Bytes> {
        let request =
            request.header(header::HOST, format!("127.0.0.1:{}", self.state.port)).body(body).ok()?;
        self.sender.ready().await.ok()?;
        let response = self.sender.send_request(request).await.ok()?;
        let collected = Limited::new(response.into_body(), MAX_RESPONSE_BYTES).collect().await.ok()?;
        Some(collected.to_bytes())
    }
}
