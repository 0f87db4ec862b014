//! The two chat protocols: Ollama's own, and OpenAI's that everyone else speaks.

use serde_json::{Value, json};

use super::routes::{Provider, Route};
use super::{RequestFailure, text};

/// Ollama reloads a model whenever its context size changes, so only these are asked for.
const OLLAMA_WINDOWS: [usize; 3] = [8192, 16_384, 32_768];

pub struct ChatAnswer {
    pub text: String,
    pub prompt_tokens: i64,
    pub reply_tokens: i64,
    /// In USD, if the provider says.
    pub cost: Option<f64>,
    /// Whether it stopped at `max_tokens`.
    pub is_cut: bool,
}

/// What differs between servers that speak OpenAI's protocol. Only a refusal shows it.
#[derive(Clone, Copy, Default)]
pub struct Dialect {
    /// OpenAI's reasoning models refuse `max_tokens`.
    pub wants_max_completion_tokens: bool,
    /// Not every model can be held to a JSON schema.
    pub refuses_schema: bool,
}

/// The path and the body of a request.
pub fn request(
    route: &Route,
    dialect: Dialect,
    instruction: &str,
    material: &str,
    max_tokens: u32,
) -> Result<(&'static str, Value), RequestFailure> {
    let messages =
        [("system", instruction), ("user", material)].into_iter().filter(|(_, content)| !content.is_empty());
    let messages: Vec<_> =
        messages.map(|(role, content)| json!({ "role": role, "content": content })).collect();
    if route.provider != Provider::Ollama {
        let limit = if dialect.wants_max_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
        return Ok((
            "chat/completions",
            json!({ "model": route.model, "messages": messages, limit: max_tokens, "stream": false }),
        ));
    }
    // Left to itself, Ollama cuts a prompt to 4,096 tokens and says nothing.
    let needed = text::tokens_in(instruction) + text::tokens_in(material) + max_tokens as usize + 64;
    let window = OLLAMA_WINDOWS.into_iter().find(|window| *window >= needed);
    let window = window.ok_or_else(|| {
        RequestFailure::new(format!(
            "the input is too long: about {needed} tokens with the reply, and the context holds 32,768"
        ))
    })?;
    let options = json!({ "num_ctx": window, "num_predict": max_tokens });
    Ok((
        "api/chat",
        json!({
            "model": route.model,
            "messages": messages,
            "stream": false,
            "truncate": false,
            "shift": false,
            // Thoughts can use up `num_predict`, and leave the reply empty.
            "think": false,
            "options": options,
        }),
    ))
}

/// Has the reply to the request in `body` follow `schema`.
pub fn require_schema(route: &Route, body: &mut Value, schema: &Value) {
    if route.provider == Provider::Ollama {
        body["format"] = schema.clone();
    } else {
        body["response_format"] = json!({ "type": "json_schema", "json_schema": { "name": "reply", "strict": true, "schema": schema } });
    }
}

pub fn answer(route: &Route, body: &Value) -> ChatAnswer {
    let count = |value: &Value| value.as_i64().unwrap_or(0).clamp(0, 1 << 32);
    let (content, prompt_tokens, reply_tokens, ending) =
        match (route.provider, &body["choices"][0], &body["usage"]) {
            (Provider::Ollama, ..) => (
                &body["message"]["content"],
                &body["prompt_eval_count"],
                &body["eval_count"],
                &body["done_reason"],
            ),
            (_, choice, usage) => (
                &choice["message"]["content"],
                &usage["prompt_tokens"],
                &usage["completion_tokens"],
                &choice["finish_reason"],
            ),
        };
    let parts =
        || content.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str()).collect();
    let text: String = content.as_str().map_or_else(parts, str::to_owned);
    // A reasoning model's thoughts are not its answer, and the caller pays for every word.
    let text = text
        .trim_start()
        .strip_prefix("<think>")
        .map_or(text.as_str(), |rest| rest.split_once("</think>").map_or("", |(_, answer)| answer));
    let usd = |value: &Value| value.as_f64().filter(|usd| *usd >= 0.0);
    // With the user's own provider key, `cost` is only OpenRouter's fee.
    let upstream = usd(&body["usage"]["cost_details"]["upstream_inference_cost"])
        .filter(|_| body["usage"]["is_byok"] == true);
    ChatAnswer {
        text: text.trim().to_owned(),
        prompt_tokens: count(prompt_tokens),
        reply_tokens: count(reply_tokens),
        cost: usd(&body["usage"]["cost"]).map(|cost| cost + upstream.unwrap_or(0.0)),
        is_cut: *ending == "length",
    }
}
