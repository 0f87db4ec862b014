//! Sends JSON requests to any provider, with the same limits, retries and errors for all.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::config::Endpoint;
use crate::deadline::{Deadline, POLL_INTERVAL};
use crate::text::lines;

const MAX_BODY_BYTES: usize = 8 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// The longest `Retry-After` that is waited out inside a call.
const MAX_RETRY_WAIT: Duration = Duration::from_secs(10);
/// How long a provider that timed out is skipped.
const COOLDOWN_AFTER_TIMEOUT: Duration = Duration::from_secs(20);
/// The time that is reserved before the call's deadline, so that the call can still answer with its fallback.
const DEADLINE_MARGIN: Duration = Duration::from_millis(400);
/// A shorter API key is taken for a placeholder, and is not redacted in a model's answer.
const MIN_REAL_KEY_BYTES: usize = 10;
/// The length to which a server's error message is shortened.
const MAX_ERROR_LENGTH: usize = 200;
const MAX_RETRY_AFTER_SECONDS: f64 = 3600.0;

/// Why a request gave no answer.
#[derive(Clone, Debug, Default)]
pub struct RequestFailure {
    /// The reason, as a phrase without a final full stop.
    pub cause: String,
    /// Whether the provider may have done the work and charged for it.
    pub may_be_billed: bool,
    /// How long to wait before the provider is tried again.
    pub cooldown: Option<Duration>,
    /// The HTTP status, if the provider answered with one that is not a success.
    pub status: Option<u16>,
}

impl RequestFailure {
    /// A failure that cost nothing.
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into().trim_end_matches('.').to_owned(), ..Self::default() }
    }

    /// A failure after the provider received the request, so that it may be billed.
    pub fn after_sending(cause: impl Into<String>) -> Self {
        Self { may_be_billed: true, ..Self::new(cause) }
    }
}

/// The HTTP clients, made on first use.
pub struct Http {
    timeout: Duration,
    /// The API keys to redact from errors and answers.
    keys: Vec<String>,
    runtime: OnceLock<Option<Runtime>>,
    /// For servers on this machine, which are never reached through a proxy.
    local_client: OnceLock<Option<Client>>,
    remote_client: OnceLock<Option<Client>>,
}

impl Http {
    /// `timeout` limits each request. The keys of `endpoints` are redacted from every error.
    pub fn new(timeout: Duration, endpoints: &[&Endpoint]) -> Self {
        let keys = endpoints
            .iter()
            .filter_map(|endpoint| endpoint.key.as_ref())
            .map(|key| key.reveal().to_owned())
            .collect();
        Self {
            timeout,
            keys,
            runtime: OnceLock::new(),
            local_client: OnceLock::new(),
            remote_client: OnceLock::new(),
        }
    }

    /// Replaces every API key in `text` with `[key]`. Servers do echo keys in their errors.
    pub fn redact(&self, text: &str) -> String {
        self.keys.iter().fold(text.to_owned(), |text, key| text.replace(key, "[key]"))
    }

    /// Replaces the API keys in a model's answer with `[key]`. A short placeholder key such as `none` is kept, since
    /// it can be an ordinary word there.
    pub fn redact_answer(&self, text: &str) -> String {
        self.keys
            .iter()
            .filter(|key| key.len() >= MIN_REAL_KEY_BYTES)
            .fold(text.to_owned(), |text, key| text.replace(key, "[key]"))
    }

    /// Posts `body` to `path` under the endpoint's URL, or gets `path` if there is no body, and returns the response's
    /// JSON. `timeout` can shorten the configured timeout.
    pub fn request(
        &self,
        endpoint: &Endpoint,
        path: &str,
        body: Option<&Value>,
        timeout: Option<Duration>,
        deadline: &Deadline,
    ) -> Result<Value, RequestFailure> {
        let attempt_timeout = timeout.unwrap_or(self.timeout).min(self.timeout);
        let failure = match self.request_once(endpoint, path, body, attempt_timeout, deadline) {
            Ok(answer) => return Ok(answer),
            Err(failure) => failure,
        };
        // A server that answered with `Retry-After` is tried once more, if the wait is short in itself, leaves time
        // before the deadline, and takes at most a quarter of the caller's `timeout`.
        if let Some(wait) = failure.cooldown
            && failure.status.is_some()
            && wait <= MAX_RETRY_WAIT
            && wait + 2 * DEADLINE_MARGIN < deadline.remaining()
            && timeout.is_none_or(|timeout| wait <= timeout / 4)
            && deadline.sleep(wait).is_ok()
        {
            return self.request_once(endpoint, path, body, attempt_timeout, deadline);
        }
        Err(failure)
    }

    /// Sends one request without retrying. Blocks until the response arrives, `timeout` passes, the deadline is near or
    /// the call is cancelled.
    fn request_once(
        &self,
        endpoint: &Endpoint,
        path: &str,
        body: Option<&Value>,
        timeout: Duration,
        deadline: &Deadline,
    ) -> Result<Value, RequestFailure> {
        let time_allowed = timeout.min(deadline.remaining().saturating_sub(DEADLINE_MARGIN));
        if time_allowed.is_zero() {
            return Err(RequestFailure::new("the call had no time left"));
        }
        let url = join_url(endpoint, path).ok_or_else(|| RequestFailure::new("it is not configured"))?;
        let (Some(runtime), Some(client)) = (self.runtime(), self.client_for(&url)) else {
            return Err(RequestFailure::new("no HTTP client could be made; check the system's certificates"));
        };
        let mut request = match body {
            Some(body) => client.post(url).json(body),
            None => client.get(url),
        };
        if let Some(key) = &endpoint.key {
            request = request.bearer_auth(key.reveal());
        }
        runtime.block_on(async {
            tokio::select! {
                answer = self.send(request) => answer,
                () = tokio::time::sleep(time_allowed) => {
                    // A timeout suggests that the provider is down only if it had at least half of its usual time.
                    let had_enough_time = time_allowed >= timeout.min(deadline.limit()) / 2;
                    let cooldown = if had_enough_time { Some(COOLDOWN_AFTER_TIMEOUT) } else { None };
                    let cause = format!("it timed out after {:.1} s", time_allowed.as_secs_f64());
                    Err(RequestFailure { cooldown, ..RequestFailure::after_sending(cause) })
                }
                () = wait_for_cancellation(deadline) => Err(RequestFailure::after_sending("the call was cancelled")),
            }
        })
    }

    /// The runtime that drives all requests, started on first use. `None` if it cannot be started.
    fn runtime(&self) -> Option<&Runtime> {
        let start =
            || tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().ok();
        self.runtime.get_or_init(start).as_ref()
    }

    /// The client for `url`, built on first use. A loopback host gets a client that ignores proxies. `None` if the
    /// client cannot be built.
    fn client_for(&self, url: &url::Url) -> Option<&Client> {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_local = host == "localhost"
            || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback());
        let build = || {
            // A redirect could carry a note to a host that nobody configured.
            let mut builder = Client::builder()
                .connect_timeout(CONNECT_TIMEOUT)
                .redirect(reqwest::redirect::Policy::none())
                .user_agent(concat!("hive-vault/", env!("CARGO_PKG_VERSION")));
            if is_local {
                builder = builder.no_proxy();
            }
            builder.build().ok()
        };
        let client = if is_local { &self.local_client } else { &self.remote_client };
        client.get_or_init(build).as_ref()
    }

    /// The failure for a network `error`. The request may have been billed only if the connection had been established.
    fn network_failure(&self, error: &reqwest::Error) -> RequestFailure {
        let sources = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
        let root_cause = sources.last().map_or(String::new(), ToString::to_string);
        let without_error_code = root_cause.split(" (os error").next().unwrap_or_default();
        let reason = self.redact(without_error_code).to_lowercase();
        if error.is_connect() || error.is_builder() {
            let cooldown = if error.is_timeout() { Some(COOLDOWN_AFTER_TIMEOUT) } else { None };
            RequestFailure { cooldown, ..RequestFailure::new(format!("it is unreachable ({reason})")) }
        } else {
            RequestFailure::after_sending(format!("the connection broke ({reason})"))
        }
    }

    /// Sends `request` and parses the response as JSON. An error in the body is a failure even with a success status.
    async fn send(&self, request: RequestBuilder) -> Result<Value, RequestFailure> {
        let response = request.send().await.map_err(|error| self.network_failure(&error))?;
        let status = response.status();
        let retry_after =
            response.headers().get("retry-after").and_then(|value| parse_retry_after(value.to_str().ok()?));
        let bytes = self.read_body(response).await?;
        let body = serde_json::from_slice::<Value>(&bytes).ok();
        let server_message = body.as_ref().and_then(|body| self.error_message(body, status));
        if !status.is_success() {
            return Err(status_failure(status.as_u16(), server_message, retry_after));
        }
        if let Some(message) = server_message {
            return Err(RequestFailure::after_sending(format!("it reported an error: {message}")));
        }
        body.ok_or_else(|| RequestFailure::after_sending("its reply is not JSON"))
    }

    /// Reads the body of `response`, and fails once it is over [`MAX_BODY_BYTES`].
    async fn read_body(&self, mut response: Response) -> Result<Vec<u8>, RequestFailure> {
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.network_failure(&error))? {
            bytes.extend(chunk);
            if bytes.len() > MAX_BODY_BYTES {
                return Err(RequestFailure::after_sending("its reply is too large, over 8 MB"));
            }
        }
        Ok(bytes)
    }

    /// The error that a response's `body` reports, as one short line without API keys. `None` if it reports none.
    fn error_message(&self, body: &Value, status: StatusCode) -> Option<String> {
        let mut candidates = vec![&body["error"], &body["choices"][0]["error"]];
        // Ollama puts its normal answer under `message`, so that field is an error only with a failing status.
        if !status.is_success() {
            candidates.push(&body["message"]);
        }
        let error = candidates.into_iter().find(|candidate| !candidate.is_null())?;
        let message = match error["message"].as_str().or(error.as_str()) {
            Some(message) => message.to_owned(),
            None => error.to_string(),
        };
        Some(lines::shorten(&lines::one_line(&self.redact(&message)), MAX_ERROR_LENGTH))
    }
}

/// The endpoint's URL with `path` appended to its path. `None` if the endpoint has no valid URL.
fn join_url(endpoint: &Endpoint, path: &str) -> Option<url::Url> {
    let mut url = url::Url::parse(endpoint.url.as_deref()?).ok()?;
    url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
    Some(url)
}

/// Resolves once `deadline` is cancelled or has passed.
async fn wait_for_cancellation(deadline: &Deadline) {
    while deadline.check().is_ok() {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// The failure for a response whose HTTP `status` is not a success. `retry_after` becomes the cooldown only for the
/// statuses 402, 429 and 503.
fn status_failure(
    status: u16,
    server_message: Option<String>,
    retry_after: Option<Duration>,
) -> RequestFailure {
    let explanation = match status {
        300..=399 => " (a redirect, which is not followed)",
        401 | 403 => " (check the API key)",
        402 => " (out of credit)",
        404 => " (no such model, or a wrong base URL)",
        429 => " (rate limited)",
        _ => "",
    };
    let detail = server_message.map_or(String::new(), |message| format!(": {message}"));
    RequestFailure {
        status: Some(status),
        // A gateway that times out does not stop the model behind it.
        may_be_billed: matches!(status, 408 | 504 | 524),
        cooldown: if matches!(status, 402 | 429 | 503) { retry_after } else { None },
        ..RequestFailure::new(format!("HTTP {status}{explanation}{detail}"))
    }
}

/// Parses a `Retry-After` header, which holds seconds or a date, into a wait of at most an hour.
fn parse_retry_after(header: &str) -> Option<Duration> {
    let seconds = match header.trim().parse::<f64>() {
        Ok(seconds) => seconds,
        Err(_) => {
            let retry_at = jiff::fmt::rfc2822::parse(header).ok()?.timestamp();
            retry_at.duration_since(jiff::Timestamp::now()).as_secs_f64()
        }
    };
    Duration::try_from_secs_f64(seconds.clamp(0.0, MAX_RETRY_AFTER_SECONDS)).ok()
}
