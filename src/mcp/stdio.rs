//! Serves one client on stdin and stdout, and leaves promptly when it does.

use std::time::Duration;

use rmcp::ServiceExt;

use super::Server;
use super::transport::LineTransport;
use crate::platform::process;

/// How long calls under way may still answer after the end of input. Clients kill at about 500 ms.
const LAST_REPLIES: Duration = Duration::from_millis(150);

/// Returns at the end of input or on a signal.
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
    // Left to itself, rmcp waits seconds for open calls.
    let time_is_up = async {
        let _ = input_ended.await;
        tokio::time::sleep(LAST_REPLIES).await;
    };
    tokio::select! {
        () = session => {}
        () = stop => {}
        () = time_is_up => {}
    }
}
