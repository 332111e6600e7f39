//! Ends a command on Ctrl-C and the like by dropping it, so that its children go too.

use std::cell::Cell;
use std::io;

use tokio_util::sync::CancellationToken;

use super::{Status, output};

/// Which signals are handled on a command's behalf.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signals {
    /// The command starts no child, so the system's default will do. It may block its thread.
    Default,
    /// Any of them ends the command. It must not block its thread.
    EndCommand,
    /// The command listens for Ctrl-C itself; the others end it.
    CommandTakesCtrlC,
    /// The command listens for all of them itself.
    CommandTakesAll,
}

pub async fn guard(signals: Signals, command: impl Future<Output = anyhow::Result<Status>>) -> anyhow::Result<Status> {
    if matches!(signals, Signals::Default | Signals::CommandTakesAll) {
        return command.await;
    }
    let mut listener = Listener::new()?;
    let ended = async {
        loop {
            let signal = listener.next().await;
            if signal != INTERRUPT || signals == Signals::EndCommand {
                return signal;
            }
        }
    };
    tokio::select! {
        status = command => status,
        signal = ended => Ok(Status::Code(128 + signal)),
    }
}

pub const HANG_UP: u8 = 1;
pub const INTERRUPT: u8 = 2;
pub const TERMINATE: u8 = 15;

/// Hears the signals that ask a process to stop, from the moment it is made.
#[cfg(unix)]
pub struct Listener([tokio::signal::unix::Signal; 3]);

#[cfg(windows)]
pub struct Listener(
    (tokio::signal::windows::CtrlClose, tokio::signal::windows::CtrlC, tokio::signal::windows::CtrlBreak),
);

impl Listener {
    #[cfg(unix)]
    pub fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::hangup())?, signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    #[cfg(windows)]
    pub fn new() -> io::Result<Self> {
        use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
        Ok(Self((ctrl_close()?, ctrl_c()?, ctrl_break()?)))
    }

    /// The number that the signal has on Unix.
    pub async fn next(&mut self) -> u8 {
        #[cfg(unix)]
        let [hang_up, interrupt, terminate] = &mut self.0;
        #[cfg(windows)]
        let (hang_up, interrupt, terminate) = &mut self.0;
        tokio::select! {
            _ = hang_up.recv() => HANG_UP,
            _ = interrupt.recv() => INTERRUPT,
            _ = terminate.recv() => TERMINATE,
        }
    }
}

/// Is cancelled by Ctrl-C and the like.
pub fn stop_on_signal() -> io::Result<CancellationToken> {
    let (mut signals, shutdown) = (Listener::new()?, CancellationToken::new());
    let guard = shutdown.clone().drop_guard();
    tokio::spawn(async move {
        signals.next().await;
        drop(guard);
    });
    Ok(shutdown)
}

/// Lets a command finish what it must not leave half done.
#[derive(Default)]
pub struct Interruption {
    pub token: CancellationToken,
    /// While it is not set, the first signal ends the command.
    pub has_clean_up: Cell<bool>,
    signal: Cell<Option<u8>>,
}

impl Interruption {
    /// Runs the work, which `token` asks to clean up and end. `None` if a signal ended it at once.
    pub async fn guard<T>(&self, work: impl Future<Output = T>) -> io::Result<Option<T>> {
        let mut signals = Listener::new()?;
        let insisted = async {
            self.signal.set(Some(signals.next().await));
            if self.has_clean_up.get() {
                output::note("Interrupted; the clean-up runs first. Ctrl-C again ends at once.");
                self.token.cancel();
                signals.next().await;
            }
        };
        Ok(tokio::select! {
            done = work => Some(done),
            () = insisted => None,
        })
    }

    /// How the command must end, if a signal came.
    pub fn status(&self) -> Option<Status> {
        self.signal.get().map(|signal| Status::Code(128 + signal))
    }
}

/// The signals that ask a process to stop, and on Unix the others that servers listen for.
pub struct Forwarded {
    stopping: Listener,
    #[cfg(unix)]
    others: Vec<(u8, tokio::signal::unix::Signal)>,
}

#[cfg(unix)]
impl Forwarded {
    pub fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        let kinds = [SignalKind::quit(), SignalKind::user_defined1(), SignalKind::user_defined2()];
        let others = kinds.into_iter().map(|kind| Ok((kind.as_raw_value() as u8, signal(kind)?)));
        Ok(Self { stopping: Listener::new()?, others: others.collect::<io::Result<_>>()? })
    }

    pub async fn next(&mut self) -> u8 {
        let others =
            self.others.iter_mut().map(|(number, signal)| Box::pin(async { signal.recv().await.map(|()| *number) }));
        tokio::select! {
            number = self.stopping.next() => number,
            (Some(number), ..) = futures_util::future::select_all(others) => number,
        }
    }
}

#[cfg(not(unix))]
impl Forwarded {
    pub fn new() -> io::Result<Self> {
        Ok(Self { stopping: Listener::new()? })
    }

    pub async fn next(&mut self) -> u8 {
        self.stopping.next().await
    }
}
