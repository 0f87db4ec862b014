//! A connection to the daemon. Anyone can listen on the port that a dead daemon left, so the listener must first show
//! that it knows the token, on the very connection that then carries the request.

use axum::body::{Body, Bytes};
use axum::http::{Method, Request, header};
use http_body_util::{BodyExt, Limited};
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use subtle::ConstantTimeEq;
use tokio::net::TcpStream;

use super::state_file::{DaemonState, random_text};

/// More than any reply holds.
const MAX_ANSWER_BYTES: usize = 16 << 20;

pub struct Connection<'a> {
    state: &'a DaemonState,
    sender: SendRequest<Body>,
}

impl<'a> Connection<'a> {
    /// To the listener at the port of `state`, if it proves to be that daemon.
    pub async fn to_proven(state: &'a DaemonState) -> Option<Self> {
        let (mut connection, challenge) = (Self::to(state).await?, random_text().ok()?);
        let proof = connection.send(Request::get(format!("/proof?{challenge}")), Body::empty()).await?;
        bool::from(proof.ct_eq(state.proof(&challenge).as_bytes())).then_some(connection)
    }

    /// To whatever listens at the port of `state`.
    async fn to(state: &'a DaemonState) -> Option<Self> {
        let stream = TcpStream::connect(("127.0.0.1", state.port)).await.ok()?;
        stream.set_nodelay(true).ok()?;
        let (sender, connection) = http1::handshake(TokioIo::new(stream)).await.ok()?;
        tokio::spawn(connection);
        Some(Self { state, sender })
    }

    /// The answer to a request with the token, which posts `body` if there is one.
    pub async fn ask(&mut self, path: &str, headers: &[(&str, &str)], body: Option<&Value>) -> Option<Value> {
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

    async fn send(&mut self, request: axum::http::request::Builder, body: Body) -> Option<Bytes> {
        let request =
            request.header(header::HOST, format!("127.0.0.1:{}", self.state.port)).body(body).ok()?;
        self.sender.ready().await.ok()?;
        let answer = self.sender.send_request(request).await.ok()?;
        Some(Limited::new(answer.into_body(), MAX_ANSWER_BYTES).collect().await.ok()?.to_bytes())
    }
}
