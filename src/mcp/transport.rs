//! A transport with one JSON-RPC message or batch on each line. It replaces rmcp's own transport, which drops a request
//! that does not parse and does not support batches.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::{self, Receiver, Sender};

use super::incoming;
use crate::json_size::JsonScan;

const BOM: &[u8] = b"\xEF\xBB\xBF";
const READ_BUFFER_BYTES: usize = 64 << 10;

/// The server's end of a connection.
pub struct LineTransport {
    incoming: Receiver<ClientJsonRpcMessage>,
    outgoing: Arc<Outgoing>,
}

/// The output stream, and the batches whose answers are still being collected.
struct Outgoing {
    output: tokio::sync::Mutex<Box<dyn AsyncWrite + Send + Unpin>>,
    batches: Mutex<Vec<PendingBatch>>,
}

/// A batch is answered in one line, once each of its requests is answered or cancelled.
#[derive(Default)]
struct PendingBatch {
    /// The ids of the requests that are not answered or cancelled yet.
    pending_ids: Vec<Value>,
    answers: Vec<Value>,
}

impl LineTransport {
    /// Spawns a task that reads `input`. Returns the transport and the task's handle, which resolves at end of input.
    pub fn open(
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> (Self, tokio::task::JoinHandle<()>) {
        let outgoing = Arc::new(Outgoing {
            output: tokio::sync::Mutex::new(Box::new(output)),
            batches: Mutex::default(),
        });
        let (sender, incoming) = mpsc::channel(1);
        let reader = LineReader { sender, outgoing: Arc::clone(&outgoing) };
        (Self { incoming, outgoing }, tokio::spawn(reader.read_all(input)))
    }
}

impl Transport<RoleServer> for LineTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let outgoing = Arc::clone(&self.outgoing);
        // The write runs in its own task, because rmcp may drop this future and half a line must never be left.
        let sending = tokio::spawn(async move { outgoing.send(serde_json::to_value(message)?).await });
        async { sending.await? }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.outgoing.output.lock().await.flush().await
    }
}

impl Outgoing {
    /// Writes `message`. A response to a request of a batch is held back until the whole batch is answered.
    async fn send(&self, message: Value) -> io::Result<()> {
        let is_response = message.get("method").is_none();
        if is_response && self.resolve_in_batch(&message["id"], Some(&message)) {
            self.write_finished_batches().await
        } else {
            self.write(&message).await
        }
    }

    /// Marks the request `id` as done in its batch and stores its `answer`, which is `None` for a cancelled request.
    /// Returns `false` if no batch is waiting for `id`.
    fn resolve_in_batch(&self, id: &Value, answer: Option<&Value>) -> bool {
        for batch in self.batches.lock().iter_mut() {
            if let Some(index) = batch.pending_ids.iter().position(|pending_id| pending_id == id) {
                batch.pending_ids.remove(index);
                batch.answers.extend(answer.cloned());
                return true;
            }
        }
        false
    }

    /// Removes every batch that has no pending request, and writes its answers, if it has any, as one line.
    async fn write_finished_batches(&self) -> io::Result<()> {
        let finished: Vec<_> =
            self.batches.lock().extract_if(.., |batch| batch.pending_ids.is_empty()).collect();
        for batch in finished.into_iter().filter(|batch| !batch.answers.is_empty()) {
            self.write(&batch.answers.into()).await?;
        }
        Ok(())
    }

    /// Writes `message` as one line, and flushes it.
    async fn write(&self, message: &Value) -> io::Result<()> {
        let line = format!("{message}\n");
        let mut output = self.output.lock().await;
        output.write_all(line.as_bytes()).await?;
        output.flush().await
    }
}

/// Parses the client's lines, and passes the messages to rmcp through `sender`.
struct LineReader {
    sender: Sender<ClientJsonRpcMessage>,
    outgoing: Arc<Outgoing>,
}

impl LineReader {
    /// Handles each line of `input` until the input ends. A line that is too large gets an error response.
    async fn read_all(self, input: impl AsyncRead + Unpin) {
        let mut input = BufReader::with_capacity(READ_BUFFER_BYTES, input);
        let mut line = Vec::new();
        let mut scan = JsonScan::default();
        let mut line_length = 0;
        while let Ok(buffered) = input.fill_buf().await
            && !buffered.is_empty()
        {
            let newline = memchr::memchr(b'\n', buffered);
            let chunk_length = newline.map_or(buffered.len(), |offset| offset + 1);
            let chunk = &buffered[..chunk_length];
            scan.read(chunk);
            line_length += chunk_length;
            // An oversized line is not kept. It is still scanned to its end, to find the id for the error response.
            let size_error = incoming::size_limit_error(&scan, line_length);
            if size_error.is_some() {
                line = Vec::new();
            } else {
                line.extend(chunk);
            }
            input.consume(chunk_length);
            if newline.is_some() {
                // A write error is ignored, because a client that has stopped listening also closes our input.
                let _ = match size_error {
                    Some(error) => self.outgoing.write(&error).await,
                    None => self.handle_line(std::mem::take(&mut line), &scan).await,
                };
                scan = JsonScan::default();
                line_length = 0;
            }
        }
    }

    /// Parses a line as one message or a batch, passes the valid messages to rmcp and answers the invalid ones.
    async fn handle_line(&self, line: Vec<u8>, scan: &JsonScan) -> io::Result<()> {
        let mut messages = Vec::new();
        let text = line.strip_prefix(BOM).unwrap_or(&line);
        if let Some(items) = incoming::batch_items(&line, scan) {
            messages = self.start_batch(items);
        } else if !text.trim_ascii().is_empty() {
            match incoming::parse(text, scan) {
                Ok(message) => messages.push(message),
                Err(Some(error)) => self.outgoing.write(&error).await?,
                Err(None) => {}
            }
        }
        // A line can be many megabytes, so it is freed before waiting for rmcp.
        drop(line);
        for message in messages {
            if let Some(id) = cancelled_id(&message) {
                self.outgoing.resolve_in_batch(&id, None);
            }
            let _ = self.sender.send(message).await;
        }
        self.outgoing.write_finished_batches().await
    }

    /// Registers a batch that waits for the answers to its requests, and returns its valid messages. The errors for
    /// invalid items and duplicate ids become the batch's first answers.
    fn start_batch(&self, items: Vec<&[u8]>) -> Vec<ClientJsonRpcMessage> {
        let mut batch = PendingBatch::default();
        let mut messages = Vec::new();
        for item in items {
            let scan = JsonScan::from_bytes(item);
            match incoming::parse(item, &scan) {
                Ok(message) if request_id(&message).is_some_and(|id| batch.pending_ids.contains(&id)) => {
                    batch.answers.push(incoming::duplicate_id_error(&scan));
                }
                Ok(message) => {
                    batch.pending_ids.extend(request_id(&message));
                    messages.push(message);
                }
                Err(error) => batch.answers.extend(error),
            }
        }
        self.outgoing.batches.lock().push(batch);
        messages
    }
}

/// The id of `message`, or `None` if it is not a request.
fn request_id(message: &ClientJsonRpcMessage) -> Option<Value> {
    let JsonRpcMessage::Request(request) = message else { return None };
    Some(json!(request.id))
}

/// The id of the request that `message` cancels, or `None` if it is not a cancellation.
fn cancelled_id(message: &ClientJsonRpcMessage) -> Option<Value> {
    let JsonRpcMessage::Notification(message) = message else { return None };
    let ClientNotification::CancelledNotification(cancelled) = &message.notification else { return None };
    Some(json!(cancelled.params.request_id))
}
