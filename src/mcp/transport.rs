//! Messages as lines, in place of rmcp's own transport, which drops a request that does not parse
//! and knows no batches.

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

/// The server's end of a connection.
pub struct LineTransport {
    incoming: Receiver<ClientJsonRpcMessage>,
    outgoing: Arc<Outgoing>,
}

struct Outgoing {
    output: tokio::sync::Mutex<Box<dyn AsyncWrite + Send + Unpin>>,
    batches: Mutex<Vec<Batch>>,
}

/// A batch is answered in one line, once each of its requests is answered or cancelled.
#[derive(Default)]
struct Batch {
    awaited: Vec<Value>,
    answers: Vec<Value>,
}

impl LineTransport {
    /// Starts reading `input`. The future resolves when that has ended.
    pub fn open(
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> (Self, tokio::task::JoinHandle<()>) {
        let outgoing = Arc::new(Outgoing {
            output: tokio::sync::Mutex::new(Box::new(output)),
            batches: Mutex::default(),
        });
        let (sender, incoming) = mpsc::channel(1);
        let reader = Reader { sender, outgoing: Arc::clone(&outgoing) };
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
        // In a task of its own, since rmcp may drop this future and must never leave half a line.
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
    async fn send(&self, message: Value) -> io::Result<()> {
        let is_in_batch = message.get("method").is_none() && self.settle(&message["id"], Some(&message));
        if is_in_batch { self.write_finished_batches().await } else { self.write(&message).await }
    }

    /// Has the batch that awaits `id` stop waiting for it. False if none does.
    fn settle(&self, id: &Value, answer: Option<&Value>) -> bool {
        for batch in self.batches.lock().iter_mut() {
            if let Some(index) = batch.awaited.iter().position(|awaited| awaited == id) {
                batch.awaited.remove(index);
                batch.answers.extend(answer.cloned());
                return true;
            }
        }
        false
    }

    async fn write_finished_batches(&self) -> io::Result<()> {
        let finished: Vec<_> = self.batches.lock().extract_if(.., |batch| batch.awaited.is_empty()).collect();
        for batch in finished.into_iter().filter(|batch| !batch.answers.is_empty()) {
            self.write(&batch.answers.into()).await?;
        }
        Ok(())
    }

    async fn write(&self, message: &Value) -> io::Result<()> {
        let line = format!("{message}\n");
        let mut output = self.output.lock().await;
        output.write_all(line.as_bytes()).await?;
        output.flush().await
    }
}

struct Reader {
    sender: Sender<ClientJsonRpcMessage>,
    outgoing: Arc<Outgoing>,
}

impl Reader {
    async fn read_all(self, input: impl AsyncRead + Unpin) {
        let mut input = BufReader::with_capacity(64 << 10, input);
        let (mut line, mut survey, mut length) = (Vec::new(), JsonScan::default(), 0);
        while let Ok(available @ [_, ..]) = input.fill_buf().await {
            let end = memchr::memchr(b'\n', available);
            let piece = &available[..end.map_or(available.len(), |end| end + 1)];
            survey.read(piece);
            length += piece.len();
            // A line that is too large is only read on, for its id.
            let refusal = incoming::refusal_of_size(&survey, length);
            if refusal.is_some() {
                line = Vec::new();
            } else {
                line.extend(piece);
            }
            let taken = piece.len();
            input.consume(taken);
            if end.is_some() {
                // A client that has stopped listening shows by ending its input too.
                let _ = match refusal {
                    Some(refusal) => self.outgoing.write(&refusal).await,
                    None => self.take(std::mem::take(&mut line), &survey).await,
                };
                (survey, length) = (JsonScan::default(), 0);
            }
        }
    }

    async fn take(&self, line: Vec<u8>, survey: &JsonScan) -> io::Result<()> {
        let mut messages = Vec::new();
        let text = line.strip_prefix(BOM).unwrap_or(&line);
        if let Some(items) = incoming::batch_items(&line, survey) {
            let mut batch = Batch::default();
            for item in items {
                let survey = JsonScan::of(item);
                match incoming::parse(item, &survey) {
                    Ok(message) if request_id(&message).is_some_and(|id| batch.awaited.contains(&id)) => {
                        batch.answers.push(incoming::refusal_of_repeated_id(&survey));
                    }
                    Ok(message) => {
                        batch.awaited.extend(request_id(&message));
                        messages.push(message);
                    }
                    Err(error) => batch.answers.extend(error),
                }
            }
            self.outgoing.batches.lock().push(batch);
        } else if !text.trim_ascii().is_empty() {
            match incoming::parse(text, survey) {
                Ok(message) => messages.push(message),
                Err(Some(error)) => self.outgoing.write(&error).await?,
                Err(None) => {}
            }
        }
        drop(line);
        for message in messages {
            if let Some(id) = cancelled_id(&message) {
                self.outgoing.settle(&id, None);
            }
            let _ = self.sender.send(message).await;
        }
        self.outgoing.write_finished_batches().await
    }
}

fn request_id(message: &ClientJsonRpcMessage) -> Option<Value> {
    let JsonRpcMessage::Request(request) = message else { return None };
    Some(json!(request.id))
}

fn cancelled_id(message: &ClientJsonRpcMessage) -> Option<Value> {
    let JsonRpcMessage::Notification(message) = message else { return None };
    let ClientNotification::CancelledNotification(cancelled) = &message.notification else { return None };
    Some(json!(cancelled.params.request_id))
}
