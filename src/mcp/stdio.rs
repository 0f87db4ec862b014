//! Serves one client on stdin and stdout, and leaves promptly when it does.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::sync::Notify;

use super::Server;
use crate::platform::process;

/// Room for a 10 MB note however it is escaped, so that the reply can name the real limit.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// How long calls under way may still answer after the end of input. Clients kill at about 500 ms.
const LAST_REPLIES: Duration = Duration::from_millis(150);

/// Returns at the end of input or on a signal.
pub async fn serve(server: Server) {
    let stop = process::stop_requested();
    let (input, output) = rmcp::transport::io::stdio_pipes();
    let ended = Arc::new(Notify::new());
    let transport = AsyncRwTransport::new_server(Watched { input, ended: Arc::clone(&ended) }, output)
        .with_max_line_length(MAX_MESSAGE_BYTES);
    let session = async {
        match server.serve(transport).await {
            Ok(running) => drop(running.waiting().await),
            Err(_) => tracing::info!("the client left before a session began"),
        }
    };
    tokio::select! {
        () = session => {}
        () = stop => {}
        () = async { ended.notified().await; tokio::time::sleep(LAST_REPLIES).await } => {}
    }
}

/// Tells when its input ends, which rmcp does only after waiting seconds for open calls.
struct Watched<R> {
    input: R,
    ended: Arc<Notify>,
}

impl<R: AsyncRead + Unpin> AsyncRead for Watched<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<std::io::Result<()>> {
        let room = buffer.remaining();
        let read = Pin::new(&mut self.input).poll_read(context, buffer);
        if read.is_ready() && room > 0 && buffer.remaining() == room {
            self.ended.notify_one();
        }
        read
    }
}
