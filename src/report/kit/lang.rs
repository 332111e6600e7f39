//! The languages of a report.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Lang {
    /// English
    #[default]
    En,
    /// Spanish
    Es,
}

impl Lang {
    pub fn pick<T>(self, english: T, spanish: T) -> T {
        if self == Self::En { english } else { spanish }
    }
}
