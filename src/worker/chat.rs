//! Builds requests and parses responses in the two chat protocols: Ollama's own, and OpenAI's for every other provider.

use serde_json::{Value, json};

use super::routes::{Provider, Route};
use super::{RequestFailure, text};

/// Ollama reloads a model whenever its context size changes, so only these are asked for.
const OLLAMA_CONTEXT_SIZES: [usize; 3] = [8192, 16_384, 32_768];
/// The tokens that are added to a request's estimate when choosing Ollama's context size.
const CONTEXT_MARGIN_TOKENS: usize = 64;

/// A model's answer to one request, with the usage that the provider reported.
pub struct ChatAnswer {
    pub text: String,
    pub prompt_tokens: i64,
    pub reply_tokens: i64,
    /// The cost in USD, if the provider reports one.
    pub cost: Option<f64>,
    /// Whether the answer stopped at `max_tokens`.
    pub is_truncated: bool,
}

/// The differences between servers that speak OpenAI's protocol. They are only learned from rejected requests.
#[derive(Clone, Copy, Default)]
pub struct Dialect {
    /// OpenAI's reasoning models refuse `max_tokens`.
    pub wants_max_completion_tokens: bool,
    /// Not every model can be held to a JSON schema.
    pub refuses_schema: bool,
}

/// The URL path and the JSON body of a chat request in the protocol of `route`. An empty `instruction` or `material` is
/// omitted. Fails if the request exceeds Ollama's largest context.
pub fn build_request(
    route: &Route,
    dialect: Dialect,
    instruction: &str,
    material: &str,
    max_tokens: u32,
) -> Result<(&'static str, Value), RequestFailure> {
    let mut messages = Vec::new();
    for (role, content) in [("system", instruction), ("user", material)] {
        if !content.is_empty() {
            messages.push(json!({ "role": role, "content": content }));
        }
    }
    if route.provider != Provider::Ollama {
        let limit_key =
            if dialect.wants_max_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
        return Ok((
            "chat/completions",
            json!({ "model": route.model, "messages": messages, limit_key: max_tokens, "stream": false }),
        ));
    }
    // Without an explicit context size, Ollama silently truncates a prompt to 4,096 tokens.
    let needed = text::estimate_tokens(instruction)
        + text::estimate_tokens(material)
        + max_tokens as usize
        + CONTEXT_MARGIN_TOKENS;
    let context_size = OLLAMA_CONTEXT_SIZES.into_iter().find(|size| *size >= needed).ok_or_else(|| {
        RequestFailure::new(format!(
            "the input is too long: about {needed} tokens with the reply, and the context holds 32,768"
        ))
    })?;
    let options = json!({ "num_ctx": context_size, "num_predict": max_tokens });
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

/// Adds the field to the request `body` that makes the reply follow the JSON `schema`.
pub fn require_schema(route: &Route, body: &mut Value, schema: &Value) {
    if route.provider == Provider::Ollama {
        body["format"] = schema.clone();
    } else {
        let json_schema = json!({ "name": "reply", "strict": true, "schema": schema });
        body["response_format"] = json!({ "type": "json_schema", "json_schema": json_schema });
    }
}

/// Reads the answer and its usage from a chat response in the protocol of `route`. Missing fields are empty or zero.
pub fn parse_answer(route: &Route, response: &Value) -> ChatAnswer {
    let cost = reported_cost(&response["usage"]);
    if route.provider == Provider::Ollama {
        return ChatAnswer {
            text: answer_text(&response["message"]["content"]),
            prompt_tokens: token_count(&response["prompt_eval_count"]),
            reply_tokens: token_count(&response["eval_count"]),
            cost,
            is_truncated: response["done_reason"] == "length",
        };
    }
    let choice = &response["choices"][0];
    ChatAnswer {
        text: answer_text(&choice["message"]["content"]),
        prompt_tokens: token_count(&response["usage"]["prompt_tokens"]),
        reply_tokens: token_count(&response["usage"]["completion_tokens"]),
        cost,
        is_truncated: choice["finish_reason"] == "length",
    }
}

/// The trimmed text of a message's `content`, which is a string or a list of parts. A leading `<think>` block is
/// dropped: a reasoning model's thoughts are not its answer, and the caller pays for every word.
fn answer_text(content: &Value) -> String {
    let text: String = match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        _ => String::new(),
    };
    let Some(after_opening_tag) = text.trim_start().strip_prefix("<think>") else {
        return text.trim().to_owned();
    };
    match after_opening_tag.split_once("</think>") {
        Some((_, answer)) => answer.trim().to_owned(),
        // The reply ended inside the thoughts, so it has no answer.
        None => String::new(),
    }
}

/// A token count from a response, clamped to a plausible range. 0 if it is missing.
fn token_count(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0).clamp(0, 1 << 32)
}

/// The cost in USD from a response's `usage`, or `None` if the provider reports none.
fn reported_cost(usage: &Value) -> Option<f64> {
    let parse_usd = |value: &Value| value.as_f64().filter(|usd| *usd >= 0.0);
    let cost = parse_usd(&usage["cost"])?;
    // With the user's own provider key (BYOK), `cost` is only OpenRouter's fee.
    let upstream_cost = if usage["is_byok"] == true {
        parse_usd(&usage["cost_details"]["upstream_inference_cost"])
    } else {
        None
    };
    Some(cost + upstream_cost.unwrap_or(0.0))
}
