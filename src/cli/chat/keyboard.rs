//! Lines of input: edited on a terminal, or plain from a pipe. Reading blocks, so it has a thread.

use std::io::{self, BufRead, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use anstyle::AnsiColor;
#[cfg(unix)]
use nix::sys::termios;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Editor, ExternalPrinter, KeyCode, KeyEvent, Modifiers};
use tokio::sync::oneshot;

use super::completion::Completions;
use crate::sys::encoding::{self, NotText};
use crate::transcript::Redactor;

const HISTORY_LENGTH: usize = 1000;
/// The API takes no larger request.
const PIPED_LIMIT: u64 = 32 << 20;

pub struct Keyboard {
    requests: mpsc::Sender<Request>,
}

/// What a terminal offers beyond lines.
pub struct Terminal {
    /// Prints above a line that is being edited.
    pub printer: Option<Box<dyn ExternalPrinter + Send>>,
    pub width: Option<usize>,
    /// The settings to put back.
    #[cfg(unix)]
    settings: Option<termios::Termios>,
}

#[derive(Debug)]
pub enum Input {
    Line(String),
    Interrupt,
    End,
    Failed(String),
}

/// What a line is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// A message or command, which is remembered.
    Message,
    /// An answer, which keys pressed before the question must not give.
    Answer,
}

struct Request {
    prompt: String,
    purpose: Purpose,
    reply: oneshot::Sender<(Input, Option<usize>)>,
}

struct LineEditor {
    editor: Editor<Completions, DefaultHistory>,
    history: PathBuf,
    redactor: Redactor,
}

impl Keyboard {
    /// There is a [`Terminal`] if a person is typing.
    pub fn open(
        history: &Path,
        completions: Completions,
        redactor: Redactor,
    ) -> anyhow::Result<(Self, Option<Terminal>)> {
        let (requests, received) = mpsc::channel::<Request>();
        if !io::stdin().is_terminal() {
            std::thread::spawn(move || {
                let mut lines = PipedLines::new(io::stdin().lock());
                received.into_iter().for_each(|request| drop(request.reply.send((lines.next(), None))));
            });
            return Ok((Self { requests }, None));
        }
        let mut editor = LineEditor::new(history, completions, redactor)?;
        let printer = editor.editor.create_external_printer().ok().map(|printer| Box::new(printer) as Box<_>);
        let terminal = Terminal {
            #[cfg(unix)]
            settings: printer.as_ref().and_then(|_| stop_echo()),
            printer,
            width: editor.width(),
        };
        std::thread::spawn(move || {
            for request in received {
                let input = editor.read(&request.prompt, request.purpose);
                drop(request.reply.send((input, editor.width())));
            }
        });
        Ok((Self { requests }, Some(terminal)))
    }

    /// Gives the terminal's width too.
    pub async fn read(&mut self, prompt: &str, purpose: Purpose) -> (Input, Option<usize>) {
        let (reply, answer) = oneshot::channel();
        drop(self.requests.send(Request { prompt: prompt.to_owned(), purpose, reply }));
        answer.await.unwrap_or((Input::End, None))
    }
}

/// Keys pressed during a reply then wait for the prompt instead of scribbling on the reply. The
/// editor shows what is typed by itself. Gives the settings as they were.
#[cfg(unix)]
fn stop_echo() -> Option<termios::Termios> {
    let settings = termios::tcgetattr(io::stdin()).ok()?;
    let mut quiet = settings.clone();
    quiet.local_flags.remove(termios::LocalFlags::ECHO);
    termios::tcsetattr(io::stdin(), termios::SetArg::TCSANOW, &quiet).ok().map(|()| settings)
}

#[cfg(unix)]
impl Drop for Terminal {
    fn drop(&mut self) {
        if let Some(settings) = &self.settings {
            let _ = termios::tcsetattr(io::stdin(), termios::SetArg::TCSANOW, settings);
        }
    }
}

impl LineEditor {
    fn new(history: &Path, completions: Completions, redactor: Redactor) -> rustyline::Result<Self> {
        let config = Config::builder()
            .completion_type(CompletionType::List)
            .completion_show_all_if_ambiguous(true)
            .history_ignore_space(true)
            // With stdout redirected, the prompt must still reach the person.
            .behavior(if io::stdout().is_terminal() {
                rustyline::Behavior::Stdio
            } else {
                rustyline::Behavior::PreferTerm
            })
            .max_history_size(HISTORY_LENGTH)?;
        let mut editor = Editor::with_config(config.build())?;
        editor.set_helper(Some(completions));
        editor.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), rustyline::Cmd::Newline);
        // There is none on the first run, and the chat works without.
        drop(editor.load_history(history));
        Ok(Self { editor, history: history.to_owned(), redactor })
    }

    fn width(&mut self) -> Option<usize> {
        self.editor.dimensions().map(|(columns, _)| usize::from(columns)).filter(|width| *width > 0)
    }

    fn read(&mut self, prompt: &str, purpose: Purpose) -> Input {
        #[cfg(unix)]
        if purpose == Purpose::Answer {
            let _ = termios::tcflush(io::stdin(), termios::FlushArg::TCIFLUSH);
        }
        let style = if purpose == Purpose::Message { AnsiColor::Green } else { AnsiColor::Yellow }.on_default().bold();
        match self.editor.readline(&(prompt, format!("{style}{prompt}{style:#}"))) {
            Ok(line) => {
                if purpose == Purpose::Message {
                    drop(self.editor.add_history_entry(self.redactor.text(&line)));
                    drop(self.editor.append_history(&self.history));
                }
                Input::Line(line)
            }
            Err(ReadlineError::Interrupted) => Input::Interrupt,
            Err(ReadlineError::Eof) => Input::End,
            Err(error) => Input::Failed(error.to_string()),
        }
    }
}

/// UTF-8 is read a line at a time, so that a program can converse through the pipe. UTF-16 comes
/// from a file that PowerShell wrote, and is read whole.
struct PipedLines<'a> {
    source: Box<dyn BufRead + 'a>,
    number: usize,
}

impl<'a> PipedLines<'a> {
    fn new(source: impl BufRead + 'a) -> Self {
        Self { source: Box::new(source), number: 0 }
    }

    fn next(&mut self) -> Input {
        self.read().unwrap_or_else(|error| Input::Failed(error.to_string()))
    }

    fn take_within_limit(&mut self, read: impl FnOnce(&mut dyn BufRead) -> io::Result<usize>) -> io::Result<usize> {
        let mut limited = self.source.by_ref().take(PIPED_LIMIT);
        let length = read(&mut limited)?;
        if limited.limit() == 0 {
            return Err(io::Error::other(format!("a line is longer than the limit of {} MB", PIPED_LIMIT >> 20)));
        }
        Ok(length)
    }

    fn read(&mut self) -> io::Result<Input> {
        if self.number == 0 && matches!(self.source.fill_buf()?, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            let mut all = Vec::new();
            self.take_within_limit(|source| source.read_to_end(&mut all))?;
            self.source = Box::new(io::Cursor::new(encoding::decode(&all).map_err(io::Error::other)?));
        }
        self.number += 1;
        let mut line = Vec::new();
        if self.take_within_limit(|source| source.read_until(b'\n', &mut line))? == 0 {
            return Ok(Input::End);
        }
        let line = String::from_utf8(line).map_err(|_| io::Error::other(NotText { line: self.number }))?;
        Ok(Input::Line(line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_line_meets_the_limit() {
        let input = PipedLines::new(io::BufReader::new(io::repeat(b'x'))).next();
        assert!(matches!(input, Input::Failed(why) if why.contains("32 MB")));
    }

    #[test]
    fn piped_lines_are_the_same_in_any_usual_encoding() {
        let text = "\u{feff}mañana\r\n/help";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            let mut lines = PipedLines::new(bytes);
            let read = format!("{:?}", [lines.next(), lines.next(), lines.next()]);
            assert_eq!(read, r#"[Line("mañana"), Line("/help"), End]"#);
        }
    }
}
