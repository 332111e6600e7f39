//! Serves one client over a pair of byte streams, a message to a line.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::FutureExt;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::{JoinSet, unconstrained};
use tokio_util::sync::CancellationToken;

use super::input::Input;
use super::{Context, Handler, Options, Outbox};
use crate::framing::{LineDecoder, TooLong};
use crate::jsonrpc::{Id, Kind, Payload};
use crate::mcp::{Party, method};
use crate::sys::lock;
use crate::transcript::{Event, TransportKind};
use crate::transport::Tap;

/// Beyond this many unanswered messages, reading waits.
const MOST_IN_HAND: usize = 256;

/// Returns when the input has ended, or on shutdown, once the requests in hand are answered.
pub async fn serve(
    handler: impl Handler,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin,
    options: &Options,
) -> io::Result<()> {
    let (sender, receiver) = mpsc::channel(64);
    let context = Context { headers: None, outbox: Outbox(Some(sender)), closing: options.shutdown.child_token() };
    let tap = options.recording.as_ref().map(|recording| recording.open(TransportKind::Stdio, &recording.server));
    let session = Arc::new(Session { handler, context, tap, cancellable: Mutex::default() });
    let finished = CancellationToken::new();
    let reading = async {
        let _finished = finished.drop_guard_ref();
        let mut in_hand = JoinSet::new();
        let read = options.shutdown.run_until_cancelled(session.read(input, &mut in_hand, options)).await;
        session.context.closing.cancel();
        while in_hand.join_next().await.is_some() {}
        read.unwrap_or(Ok(()))
    };
    match tokio::try_join!(reading, write(receiver, output, session.tap.as_ref(), &finished)) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ => Ok(()),
    }
}

struct Session<H> {
    handler: H,
    context: Context,
    tap: Option<Tap>,
    cancellable: Mutex<HashMap<Id, CancellationToken>>,
}

impl<H: Handler> Session<H> {
    async fn read(
        self: &Arc<Self>,
        mut input: impl AsyncRead + Unpin,
        in_hand: &mut JoinSet<()>,
        options: &Options,
    ) -> io::Result<()> {
        let mut lines = LineDecoder::new(options.message_limit);
        let mut chunk = vec![0; 64 << 10];
        loop {
            let count = input.read(&mut chunk).await?;
            // The last line may lack its newline.
            lines.push(if count == 0 { b"\n" } else { &chunk[..count] });
            while let Some(line) = lines.pop() {
                while in_hand.try_join_next().is_some() {}
                if in_hand.len() >= MOST_IN_HAND {
                    in_hand.join_next().await;
                }
                self.begin(line, in_hand);
            }
            if count == 0 {
                self.record(|| Event::End { error: None });
                return Ok(());
            }
        }
    }

    fn begin(self: &Arc<Self>, line: Result<Bytes, TooLong>, in_hand: &mut JoinSet<()>) {
        let input = match line {
            Ok(line) if line.trim_ascii().is_empty() => return,
            Ok(line) => {
                self.record(|| Event::Message(Payload::new(line.clone())));
                Input::parse(line)
            }
            Err(error) => {
                self.record(|| Event::Limit(error.to_string()));
                Input::invalid(format!("A line may hold at most {} bytes", error.limit))
            }
        };
        let message = input.single().unwrap_or(&Value::Null);
        if message["method"] == method::CANCELLED
            && let Some(id) = Id::from_value(&message["params"]["requestId"])
            && let Some(request) = lock(&self.cancellable).remove(&id)
        {
            request.cancel();
        }
        let id = Id::of(message).filter(|_| Kind::of(message) == Some(Kind::Request));
        let mut task = Box::pin(self.clone().run(id, input));
        // The first step is taken here, so that handlers begin in order of arrival.
        if unconstrained(&mut task).now_or_never().is_none() {
            in_hand.spawn(task);
        }
    }

    fn record(&self, event: impl FnOnce() -> Event) {
        if let Some(tap) = &self.tap {
            tap.record(Party::Client, event());
        }
    }

    async fn run(self: Arc<Self>, id: Option<Id>, input: Input) {
        let cancelled = CancellationToken::new();
        if let Some(id) = &id {
            lock(&self.cancellable).insert(id.clone(), cancelled.clone());
        }
        let reply = tokio::select! {
            biased;
            () = cancelled.cancelled() => return,
            reply = input.answer(&self.handler, &self.context) => reply,
        };
        if let Some(id) = &id {
            lock(&self.cancellable).remove(id);
        }
        if let Some(reply) = reply {
            self.context.outbox.send(reply.json).await;
        }
    }
}

async fn write(
    mut messages: mpsc::Receiver<Bytes>,
    mut output: impl AsyncWrite + Unpin,
    tap: Option<&Tap>,
    finished: &CancellationToken,
) -> io::Result<()> {
    let mut ready = Vec::new();
    loop {
        tokio::select! {
            biased;
            1.. = messages.recv_many(&mut ready, 64) => {}
            () = finished.cancelled() => messages.close(),
        }
        if ready.is_empty() && messages.is_empty() {
            return Ok(());
        }
        let mut lines = Vec::new();
        for message in ready.drain(..) {
            lines.extend_from_slice(&message);
            lines.push(b'\n');
            if let Some(tap) = tap {
                tap.record(Party::Server, Event::Message(Payload::new(message)));
            }
        }
        output.write_all(&lines).await?;
        output.flush().await?;
    }
}
