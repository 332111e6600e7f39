//! The styles of a terminal, and the tones that stand for them in a document.

use anstyle::{AnsiColor, Style};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// Why a text stands out. Markdown has no colours, so the words must say it too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Faint,
    Good,
    Doubt,
    Bad,
    // The kinds of message.
    Synchronization,
    Request,
    Response,
    Notification,
}

impl Tone {
    pub fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Faint => DIM,
            Self::Good | Self::Response => GREEN,
            Self::Doubt => YELLOW,
            Self::Bad => RED,
            Self::Synchronization => AnsiColor::Magenta.on_default(),
            Self::Request => CYAN,
            Self::Notification => AnsiColor::Blue.on_default(),
        }
    }

    /// The style for a label or a verdict.
    pub fn strong(self) -> Style {
        if self == Self::Faint { DIM } else { self.style().bold() }
    }

    /// Its class in `page.css`.
    pub(super) fn class(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}
