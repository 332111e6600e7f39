//! Opens a GET stream on a quiet session, drops it and opens it again, as a client does whose network has failed.

use std::time::Duration;

use crate::probe::case::*;
use crate::rules::probes::REOPENING_DELAY;
use crate::transport::HttpRequest;

pub const CASE: Case = Case::new("reopening", |session, _| Box::pin(send(session)))
    .only_if(|session| session.is_http() && session.has_handshake());

/// Before each try. The server needs a moment to notice that the last stream is gone.
const PAUSES: [Duration; 3] = [Duration::from_millis(10), Duration::from_millis(100), REOPENING_DELAY];

async fn send(session: &Session) {
    let Some(client) = session.another(json!({})).await else { return };
    let python = client.labelled(format!("{}with the headers of a POST, as the Python client sends it", probes::HABIT));
    let later = client.labelled(format!("{}after the client had dropped its GET stream", probes::HABIT));
    if opens(with_headers_of_post(python.get_stream()), client.trivial()).await {
        for pause in PAUSES {
            tokio::time::sleep(pause).await;
            if opens(client.get_stream(), later.trivial()).await {
                break;
            }
        }
    }
    let connection = client.connection().await;
    if connection.has_session() {
        let ended = with_headers_of_post(python.http(HttpRequest::delete())).send_once().await;
        if matches!(ended.status, Some(200..300)) {
            connection.give_up();
        }
    }
}

/// Says whether the GET got a stream, which is then dropped. The request beside it shows that the session works.
async fn opens(get: Request, beside: Request) -> bool {
    let Some(mut stream) = get.start().await else { return false };
    beside.send().await;
    stream.head(HEAD_WAIT).await == Some(200)
}

fn with_headers_of_post(request: Request) -> Request {
    request.header("accept", headers::ACCEPT_BOTH).header("content-type", headers::JSON)
}
