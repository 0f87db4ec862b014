//! One way of making a request, whatever the provider: the same limits, retries and errors.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, Response};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::config::Endpoint;
use crate::deadline::{Deadline, GLANCE};
use crate::text::lines;

const MAX_BODY_BYTES: usize = 8 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// The longest `Retry-After` that is waited out inside a call.
const MAX_RETRY_WAIT: Duration = Duration::from_secs(10);
/// How long a provider that timed out is left alone.
const REST: Duration = Duration::from_secs(20);
/// Kept back from the call's time, so that it can still answer with its fallback.
const MARGIN: Duration = Duration::from_millis(400);

/// Why a request gave no answer.
#[derive(Clone, Debug, Default)]
pub struct RequestFailure {
    /// In words, with no final stop.
    pub cause: String,
    /// Whether the provider may have done the work and charged for it.
    pub may_be_billed: bool,
    /// How long the provider should be left alone.
    pub rest: Option<Duration>,
    /// The status that it answered with.
    pub status: Option<u16>,
}

impl RequestFailure {
    /// A failure that cost nothing.
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into().trim_end_matches('.').to_owned(), ..Self::default() }
    }

    /// A failure after the provider took the request.
    pub fn after_sending(cause: impl Into<String>) -> Self {
        Self { may_be_billed: true, ..Self::new(cause) }
    }
}

/// The HTTP clients, made on first use.
pub struct Http {
    timeout: Duration,
    keys: Vec<String>,
    runtime: OnceLock<Option<Runtime>>,
    /// For servers on this machine, which are never reached through a proxy.
    local_client: OnceLock<Option<Client>>,
    remote_client: OnceLock<Option<Client>>,
}

impl Http {
    /// `endpoints` are all whose keys must never be repeated in an error.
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

    /// `text` with no key in it. Servers do echo them.
    pub fn redact(&self, text: &str) -> String {
        self.keys.iter().fold(text.to_owned(), |text, key| text.replace(key, "[key]"))
    }

    /// As [`Self::redact`] for a model's own words, where a stand-in key such as `none` is just a word.
    pub fn redact_answer(&self, text: &str) -> String {
        self.keys
            .iter()
            .filter(|key| key.len() >= 10)
            .fold(text.to_owned(), |text, key| text.replace(key, "[key]"))
    }

    /// Posts `body` to `path` under the endpoint's URL, or gets `path` when there is none.
    pub fn request(
        &self,
        endpoint: &Endpoint,
        path: &str,
        body: Option<&Value>,
        patience: Option<Duration>,
        deadline: &Deadline,
    ) -> Result<Value, RequestFailure> {
        let attempt = || {
            self.attempt(endpoint, path, body, patience.unwrap_or(self.timeout).min(self.timeout), deadline)
        };
        let failure = match attempt() {
            Ok(answer) => return Ok(answer),
            Err(failure) => failure,
        };
        // A server that answered with `Retry-After` is tried once more, if the wait is short.
        if let Some(wait) = failure.rest
            && failure.status.is_some()
            && wait <= MAX_RETRY_WAIT
            && wait + 2 * MARGIN < deadline.remaining()
            && patience.is_none_or(|patience| wait <= patience / 4)
            && deadline.sleep(wait).is_ok()
        {
            return attempt();
        }
        Err(failure)
    }

    fn attempt(
        &self,
        endpoint: &Endpoint,
        path: &str,
        body: Option<&Value>,
        patience: Duration,
        deadline: &Deadline,
    ) -> Result<Value, RequestFailure> {
        let limit = patience.min(deadline.remaining().saturating_sub(MARGIN));
        if limit.is_zero() {
            return Err(RequestFailure::new("the call had no time left"));
        }
        let mut url = endpoint
            .url
            .as_deref()
            .and_then(|url| url::Url::parse(url).ok())
            .ok_or_else(|| RequestFailure::new("it is not configured"))?;
        url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
        let runtime = self.runtime.get_or_init(|| {
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().ok()
        });
        let (client, runtime) = self.client(&url).zip(runtime.as_ref()).ok_or_else(|| {
            RequestFailure::new("no HTTP client could be made; check the system's certificates")
        })?;
        let mut request =
            body.map_or_else(|| client.get(url.clone()), |body| client.post(url.clone()).json(body));
        if let Some(key) = &endpoint.key {
            request = request.bearer_auth(key.reveal());
        }
        runtime.block_on(async {
            let cancelled = async {
                while deadline.check().is_ok() {
                    tokio::time::sleep(GLANCE).await;
                }
            };
            let exchange =
                async { self.read(request.send().await.map_err(|error| self.unreachable(&error))?).await };
            tokio::select! {
                answer = exchange => answer,
                () = tokio::time::sleep(limit) => {
                    // A provider that only got the tail of a call's time has not shown itself to be down.
                    let rest = (limit >= patience.min(deadline.limit()) / 2).then_some(REST);
                    let cause = format!("it timed out after {:.1} s", limit.as_secs_f64());
                    Err(RequestFailure { rest, ..RequestFailure::after_sending(cause) })
                }
                () = cancelled => Err(RequestFailure::after_sending("the call was cancelled")),
            }
        })
    }

    fn client(&self, url: &url::Url) -> Option<&Client> {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_local = host == "localhost"
            || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback());
        let build = || {
            // A redirect could carry a note to a host that nobody configured.
            let builder = Client::builder()
                .connect_timeout(CONNECT_TIMEOUT)
                .redirect(reqwest::redirect::Policy::none())
                .user_agent(concat!("hive-vault/", env!("CARGO_PKG_VERSION")));
            if is_local { builder.no_proxy() } else { builder }.build().ok()
        };
        let client = if is_local { &self.local_client } else { &self.remote_client };
        client.get_or_init(build).as_ref()
    }

    fn unreachable(&self, error: &reqwest::Error) -> RequestFailure {
        let root = std::iter::successors(std::error::Error::source(error), |cause| cause.source())
            .last()
            .map_or(String::new(), ToString::to_string);
        let root = self.redact(root.split(" (os error").next().unwrap_or_default()).to_lowercase();
        if error.is_connect() || error.is_builder() {
            RequestFailure {
                rest: error.is_timeout().then_some(REST),
                ..RequestFailure::new(format!("it is unreachable ({root})"))
            }
        } else {
            RequestFailure::after_sending(format!("the connection broke ({root})"))
        }
    }

    async fn read(&self, mut response: Response) -> Result<Value, RequestFailure> {
        let status = response.status();
        let retry_after =
            response.headers().get("retry-after").and_then(|value| value.to_str().ok()).and_then(wait_of);
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(&error))? {
            bytes.extend(chunk);
            if bytes.len() > MAX_BODY_BYTES {
                return Err(RequestFailure::after_sending("its reply is too large, over 8 MB"));
            }
        }
        let body = serde_json::from_slice::<Value>(&bytes).ok();
        let reported = body.as_ref().and_then(|body| {
            // Ollama's answer is under `message` too, so that counts only beside a failing status.
            let message = if status.is_success() { &Value::Null } else { &body["message"] };
            [&body["error"], &body["choices"][0]["error"], message].into_iter().find(|error| !error.is_null())
        });
        let words = |text: &str| lines::shorten(&lines::one_line(&self.redact(text)), 200);
        let said = reported
            .map(|error| words(error["message"].as_str().or(error.as_str()).unwrap_or(&error.to_string())));
        if status.is_success() {
            return match said {
                Some(said) => Err(RequestFailure::after_sending(format!("it reported an error: {said}"))),
                None => body.ok_or_else(|| RequestFailure::after_sending("its reply is not JSON")),
            };
        }
        let meaning = match status.as_u16() {
            300..=399 => " (a redirect, which is not followed)",
            401 | 403 => " (check the API key)",
            402 => " (out of credit)",
            404 => " (no such model, or a wrong base URL)",
            429 => " (rate limited)",
            _ => "",
        };
        let cause = format!(
            "HTTP {}{meaning}{}",
            status.as_u16(),
            said.map_or(String::new(), |said| format!(": {said}"))
        );
        Err(RequestFailure {
            status: Some(status.as_u16()),
            // A gateway that gives up does not stop the model behind it.
            may_be_billed: matches!(status.as_u16(), 408 | 504 | 524),
            rest: retry_after.filter(|_| matches!(status.as_u16(), 402 | 429 | 503)),
            ..RequestFailure::new(cause)
        })
    }
}

/// A `Retry-After`, in seconds or as a date.
fn wait_of(header: &str) -> Option<Duration> {
    let until = || {
        Some(
            jiff::fmt::rfc2822::parse(header)
                .ok()?
                .timestamp()
                .duration_since(jiff::Timestamp::now())
                .as_secs_f64(),
        )
    };
    Duration::try_from_secs_f64(header.trim().parse::<f64>().ok().or_else(until)?.clamp(0.0, 3600.0)).ok()
}
