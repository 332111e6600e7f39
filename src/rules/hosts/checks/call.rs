//! The checks that look at one call of a tool, and at its result.

use serde::Deserialize;
use serde_json::Value;

use super::content::{Facts, text_in};
use super::javascript;
use super::node::within;
use crate::rules::hosts::served::Call;
use crate::rules::view::{View, elements, holds, show, show_text};
use crate::schema::clients::{Engine, Validators, is_timestamp};
use crate::schema::hosts::{Condition, reaches_external_reference};
use crate::transcript::{REDACTED, TransportKind};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum CallCheck {
    /// What a result must look like.
    Must(Condition),
    /// A kind of content block that the host does not pass on.
    Block(Condition),
    LongestText(TextLimit),
    LargestMessage {
        over: Option<Carrier>,
        bytes: usize,
    },
    /// In seconds.
    LongestWait {
        over: Option<Carrier>,
        until: Until,
        seconds: f64,
    },
    /// `structuredContent` takes the place of these kinds of block.
    StructuredHides {
        blocks: Vec<String>,
        of: Results,
    },
    /// Of these results, only `content` reaches the model.
    IgnoresStructured(Results),
    RoundsStructured,
    /// A success must have `structuredContent` if the tool has an output schema.
    NeedsStructured,
    LastModifiedNeedsOffset,
    /// `structuredContent` must keep the formats of the output schema.
    OutputFormats,
    /// The `structuredContent` of these results must fit the output schema.
    OutputFits(Results),
    OutputNeedsNoOtherDocument,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TextLimit {
    most: usize,
    #[serde(default)]
    of: Results,
    /// A result of several blocks passes whole.
    #[serde(default)]
    of_one_block: bool,
    /// The text is counted in UTF-8, and not in UTF-16 code units.
    #[serde(default)]
    in_bytes: bool,
    /// Where there is `structuredContent`, that is the text.
    #[serde(default)]
    prefers_structured: bool,
    /// A key of the tool's `_meta` that sets another limit, and the highest that it can set.
    raised_by: Option<(String, usize)>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Results {
    #[default]
    All,
    Successes,
    Errors,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Carrier {
    Stdio,
    Http,
    /// One server-sent event.
    Event,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Until {
    Answer,
    /// The head of the HTTP reply.
    FirstByte,
}

impl CallCheck {
    /// The cause, if the call trips the check.
    pub fn apply<'a>(&self, call: &Call<'a>, view: View<'_>, validators: &mut Validators<'a>) -> Option<String> {
        let mut blocks = elements(&call.result["content"]).iter().enumerate();
        let structured = call.result.get("structuredContent").filter(|structured| !structured.is_null());
        match self {
            Self::Must(_) if call.result.is_null() => None,
            Self::Must(condition) => condition.breach(call.result).map(|breach| within("result", &breach)),
            Self::Block(condition) => blocks.find(|(_, block)| condition.holds(block)).map(describe_block),
            Self::LongestText(limit) => limit.excess(call),
            Self::LargestMessage { over, bytes } => {
                let response = call.request.response().filter(|_| over.is_none_or(|over| over.carries(call)))?;
                let size = response.record.sent_size()?;
                (size > *bytes).then(|| format!("its answer has {size} bytes, and {bytes} are allowed"))
            }
            Self::LongestWait { over, until, seconds } => {
                let ended = until.record(call).filter(|_| over.is_none_or(|over| over.carries(call)))?;
                let waited = view.seconds_between(call.request.at, ended);
                (waited > *seconds).then(|| format!("a call waited {waited:.1} s, and {seconds} s are allowed"))
            }
            Self::StructuredHides { blocks: hidden, of } => {
                let facts = Facts::of(structured.filter(|_| of.include(call))?);
                let only_repeats = facts.repeated_by();
                let is_hidden = |block: &Value| hidden.iter().any(|kind| block["type"] == kind.as_str());
                let is_lost = |block: &Value| is_hidden(block) && !block["text"].as_str().is_some_and(&only_repeats);
                blocks.find(|(_, block)| is_lost(block)).map(describe_block)
            }
            Self::RoundsStructured => {
                let (number, rounded) = javascript::first_rounded(structured.filter(|_| !call.is_error())?)?;
                Some(format!("{number} in structuredContent becomes {rounded}"))
            }
            Self::IgnoresStructured(of) => {
                let facts = Facts::of(structured.filter(|_| of.include(call))?);
                let missing = facts.first_missing_from(&call.result["content"])?;
                Some(format!("only its structuredContent has {}", show_text(missing)))
            }
            Self::NeedsStructured => {
                let is_owed = call.request.succeeded() && call.definition["outputSchema"].is_object();
                (is_owed && structured.is_none()).then(|| "a result has no structuredContent".into())
            }
            Self::LastModifiedNeedsOffset => blocks.find_map(|(index, block)| {
                let time = block["annotations"]["lastModified"].as_str().filter(|time| !time.contains(REDACTED))?;
                (!is_timestamp(time)).then(|| format!("content[{index}] has the lastModified {}", show_text(time)))
            }),
            Self::OutputFormats => {
                let wrong =
                    validators.judge(call.definition.get("outputSchema")?, Engine::Draft7, structured?)?.wrong_formats;
                // A tool that only repeats a wrong argument is not at fault.
                let own = wrong.iter().find(|(value, _)| !holds(&call.request.params()["arguments"], value));
                own.map(|(_, why)| within("structuredContent", why))
            }
            Self::OutputFits(of) => {
                let (schema, structured) =
                    (call.definition.get("outputSchema")?, structured.filter(|_| of.include(call))?);
                // Some hosts read the schema as draft 7 and some as it is meant, so the value must fail both ways.
                validators.judge(schema, Engine::Draft7, structured)?.mismatch?;
                let as_meant =
                    validators.judge(schema, Engine::named_by(schema).unwrap_or(Engine::Draft7), structured)?;
                as_meant.mismatch.map(|why| within("structuredContent", &why))
            }
            Self::OutputNeedsNoOtherDocument => {
                let structured = structured.filter(|_| !call.is_error())?;
                let pointer = reaches_external_reference(&call.definition["outputSchema"], structured)?;
                Some(format!("outputSchema{pointer} refers to another document"))
            }
        }
    }

    pub fn depends_on_transport(&self) -> bool {
        let (Self::LargestMessage { over, .. } | Self::LongestWait { over, .. }) = self else { return false };
        matches!(over, Some(Carrier::Stdio | Carrier::Http))
    }
}

impl TextLimit {
    fn excess(&self, call: &Call<'_>) -> Option<String> {
        if !self.of.include(call) || (self.of_one_block && elements(&call.result["content"]).len() > 1) {
            return None;
        }
        let length_of = |text: &str| if self.in_bytes { text.len() } else { text.encode_utf16().count() };
        let length = match call.result.get("structuredContent") {
            Some(structured) if self.prefers_structured && !structured.is_null() => length_of(&structured.to_string()),
            _ => elements(&call.result["content"]).iter().filter_map(text_in).map(length_of).sum(),
        };
        let length = length + call.hidden_bytes();
        let raised = self.raised_by.as_ref().and_then(|(key, highest)| {
            Some(usize::try_from(call.definition["_meta"][key].as_u64()?).ok()?.min(*highest))
        });
        let (most, unit) = (raised.unwrap_or(self.most), if self.in_bytes { "bytes" } else { "characters" });
        (length > most).then(|| format!("a result has {length} {unit}, and {most} pass whole"))
    }
}

impl Results {
    fn include(self, call: &Call<'_>) -> bool {
        match self {
            Self::All => true,
            Self::Successes => !call.is_error(),
            Self::Errors => call.is_error(),
        }
    }
}

impl Carrier {
    /// True also if the transcript does not name its transport.
    fn carries(self, call: &Call<'_>) -> bool {
        let transport = call.request.conversation().transport;
        match self {
            Self::Stdio => transport.is_none_or(|used| used == TransportKind::Stdio),
            Self::Http => transport != Some(TransportKind::Stdio),
            Self::Event => call.request.response().and_then(|it| it.exchange()).is_some_and(|it| it.is_stream()),
        }
    }
}

impl Until {
    /// The record in which the wait ended, even if it was given up.
    fn record(self, call: &Call<'_>) -> Option<usize> {
        let head = call.request.exchange().and_then(|exchange| exchange.replies.first().copied());
        // A client that stops waiting cancels the request.
        let end = call.request.ending.record().into_iter().chain(call.request.cancelled_at).min();
        match self {
            Self::FirstByte => head.into_iter().chain(end).min(),
            Self::Answer => end,
        }
    }
}

fn describe_block((index, block): (usize, &Value)) -> String {
    let media = block.get("mimeType").or(block["resource"].get("mimeType"));
    match (block["text"].as_str(), media) {
        (Some(text), _) => format!("content[{index}] is the text {}", show_text(text)),
        (None, Some(media)) => format!("content[{index}] is of the type {}", show(media)),
        (None, None) => format!("content[{index}] is of the kind {}", show(&block["type"])),
    }
}
