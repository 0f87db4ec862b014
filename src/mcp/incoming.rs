//! Decides what a client's message is before rmcp parses it, so that every request gets an answer.

use rmcp::model::ClientJsonRpcMessage;
use serde_json::{Value, json};

use crate::json_size::{JsonScan, MAX_VALUES};

/// Room for a 10 MB note and what goes with it.
const MAX_TEXT_BYTES: usize = 12 << 20;
/// Room for that much text however it is escaped.
const MAX_MESSAGE_BYTES: usize = 64 << 20;
const MAX_BATCH: usize = 100;
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;

/// The error for a message that is too large to parse, if this one of `length` bytes is.
pub fn refusal_of_size(survey: &JsonScan, length: usize) -> Option<Value> {
    let cause = if survey.values > MAX_VALUES {
        "The request is over the limit of 100,000 JSON values. Send shorter lists."
    } else if survey.text_bytes > MAX_TEXT_BYTES || length > MAX_MESSAGE_BYTES {
        "The request is over the limit of 10 MB a call. Split the text into several notes."
    } else if survey.item_bounds.len() > MAX_BATCH + 1 {
        "The batch is over the limit of 100 requests. Send it in parts."
    } else {
        return None;
    };
    Some(error(survey, INVALID_REQUEST, cause))
}

/// The messages of a batch; `None` if `text` is no array of them.
pub fn batch_items<'a>(text: &'a [u8], survey: &JsonScan) -> Option<Vec<&'a [u8]>> {
    let items: Vec<_> =
        survey.item_bounds.windows(2).map(|ends| text[ends[0] + 1..ends[1]].trim_ascii()).collect();
    let is_whole = survey.item_bounds.last().is_some_and(|end| text[*end..].trim_ascii() == b"]");
    (is_whole && items.iter().all(|item| !item.is_empty())).then_some(items)
}

/// The message in `text`, or the error to answer it with. A broken notification or response gets none.
pub fn parse(text: &[u8], survey: &JsonScan) -> Result<ClientJsonRpcMessage, Option<Value>> {
    let fault = match serde_json::from_slice::<Value>(text) {
        Ok(value) if !survey.has_method && value.get("result").or(value.get("error")).is_some() => {
            return serde_json::from_value(value).map_err(|_| None);
        }
        Ok(value) => {
            // rmcp takes a request with a null id for a notification, which nobody would answer.
            let has_id = value.get("id").is_some();
            match serde_json::from_value(value) {
                Ok(message @ ClientJsonRpcMessage::Request(_)) => return Ok(message),
                Ok(message @ ClientJsonRpcMessage::Notification(_)) if !has_id => return Ok(message),
                _ if survey.has_method && !has_id => return Err(None),
                _ => {
                    return Err(Some(error(
                        survey,
                        INVALID_REQUEST,
                        "The message is not a JSON-RPC 2.0 request.",
                    )));
                }
            }
        }
        Err(fault) => fault,
    };
    let hint = match fault.to_string() {
        words if words.contains("recursion") => "Nest it less deeply",
        words if words.contains("hex escape") => {
            "A string ends in half of a character such as an emoji; send all of it"
        }
        _ => "Mend it and send it again",
    };
    let cause = format!("The request is not valid JSON: {fault}. Nothing changed. {hint}.");
    let is_notification = survey.has_method && survey.id().is_none();
    Err((!is_notification).then(|| error(survey, PARSE_ERROR, &cause)))
}

/// The error for a request of a batch whose id an earlier one has.
pub fn refusal_of_repeated_id(survey: &JsonScan) -> Value {
    error(survey, INVALID_REQUEST, "Another request of this batch has the same id.")
}

fn error(survey: &JsonScan, code: i32, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": survey.id(), "error": { "code": code, "message": message } })
}
