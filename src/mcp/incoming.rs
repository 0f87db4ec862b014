//! Checks and parses a client's message before rmcp sees it, so that every request gets an answer.

use rmcp::model::ClientJsonRpcMessage;
use serde_json::{Value, json};

use crate::json_size::{JsonScan, MAX_VALUES};

/// The limit on a message's decoded strings: enough for a 10 MB note and the other arguments.
const MAX_TEXT_BYTES: usize = 12 << 20;
/// The limit on a raw message: enough for [`MAX_TEXT_BYTES`] of text with escapes.
const MAX_MESSAGE_BYTES: usize = 64 << 20;
const MAX_BATCH_ITEMS: usize = 100;
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;

/// The error response for a message of `length` bytes that is too large to parse, or `None` if it is within the limits.
pub fn size_limit_error(scan: &JsonScan, length: usize) -> Option<Value> {
    let cause = if scan.values > MAX_VALUES {
        "The request is over the limit of 100,000 JSON values. Send shorter lists."
    } else if scan.text_bytes > MAX_TEXT_BYTES || length > MAX_MESSAGE_BYTES {
        "The request is over the limit of 10 MB a call. Split the text into several notes."
    } else if scan.item_bounds.len() > MAX_BATCH_ITEMS + 1 {
        "The batch is over the limit of 100 requests. Send it in parts."
    } else {
        return None;
    };
    Some(error_response(scan, INVALID_REQUEST, cause))
}

/// Splits a JSON-RPC batch into the text of its messages. `None` if `text` is not a complete, non-empty array.
pub fn batch_items<'a>(text: &'a [u8], scan: &JsonScan) -> Option<Vec<&'a [u8]>> {
    // `item_bounds` has the offsets of the array's brackets and commas, so each item lies between two neighbours.
    let items: Vec<_> =
        scan.item_bounds.windows(2).map(|bounds| text[bounds[0] + 1..bounds[1]].trim_ascii()).collect();
    let is_closed = scan.item_bounds.last().is_some_and(|end| text[*end..].trim_ascii() == b"]");
    if !is_closed || items.iter().any(|item| item.is_empty()) {
        return None;
    }
    Some(items)
}

/// Parses one JSON-RPC message. `Err(Some(_))` has the error response to send. `Err(None)` means a malformed
/// notification or response, which must not be answered.
pub fn parse(text: &[u8], scan: &JsonScan) -> Result<ClientJsonRpcMessage, Option<Value>> {
    let value: Value = serde_json::from_slice(text).map_err(|error| invalid_json_error(&error, scan))?;
    let is_response = !scan.has_method && (value.get("result").is_some() || value.get("error").is_some());
    if is_response {
        return serde_json::from_value(value).map_err(|_| None);
    }
    // rmcp parses a request with a null id as a notification, which would get no answer. It is refused below instead.
    let has_id = value.get("id").is_some();
    let is_notification = scan.has_method && !has_id;
    match serde_json::from_value(value) {
        Ok(message @ ClientJsonRpcMessage::Request(_)) => Ok(message),
        Ok(message @ ClientJsonRpcMessage::Notification(_)) if !has_id => Ok(message),
        _ if is_notification => Err(None),
        _ => Err(Some(error_response(scan, INVALID_REQUEST, "The message is not a JSON-RPC 2.0 request."))),
    }
}

/// The error response for a message that is not valid JSON, or `None` if the message looks like a notification.
fn invalid_json_error(error: &serde_json::Error, scan: &JsonScan) -> Option<Value> {
    let is_notification = scan.has_method && scan.id().is_none();
    if is_notification {
        return None;
    }
    let description = error.to_string();
    let hint = if description.contains("recursion") {
        "Nest it less deeply"
    } else if description.contains("hex escape") {
        "A string ends in half of a character such as an emoji; send all of it"
    } else {
        "Mend it and send it again"
    };
    let cause = format!("The request is not valid JSON: {description}. Nothing changed. {hint}.");
    Some(error_response(scan, PARSE_ERROR, &cause))
}

/// The error response for a request that repeats the id of an earlier request in its batch.
pub fn duplicate_id_error(scan: &JsonScan) -> Value {
    error_response(scan, INVALID_REQUEST, "Another request of this batch has the same id.")
}

/// A JSON-RPC error response to the scanned request. Its id is null if the scan found none.
fn error_response(scan: &JsonScan, code: i32, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": scan.id(), "error": { "code": code, "message": message } })
}
