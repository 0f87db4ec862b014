//! Serves one client on stdin and stdout, and exits promptly when the client disconnects.

use std::time::Duration;

use rmcp::ServiceExt;

use super::Server;
use super::transport::LineTransport;
use crate::platform::process;

/// How long calls in progress may still answer after the end of input. Clients kill the server after about 500 ms.
const SHUTDOWN_GRACE: Duration = Duration::from_millis(150);

/// Serves MCP on stdin and stdout until the input ends or a stop signal arrives.
pub async fn serve(server: Server) {
    let stop = process::stop_requested();
    let (input, output) = rmcp::transport::io::stdio_pipes();
    let (transport, input_ended) = LineTransport::open(input, output);
    let session = async {
        match server.serve(transport).await {
            Ok(running) => drop(running.waiting().await),
            Err(_) => tracing::info!("the client left before a session began"),
        }
    };
    // Without this limit, rmcp would wait several seconds for calls in progress.
    let grace_expired = async {
        let _ = input_ended.await;
        tokio::time::sleep(SHUTDOWN_GRACE).await;
    };
    tokio::select! {
        () = session => {}
        () = stop => {}
        () = grace_expired => {}
    }
}
