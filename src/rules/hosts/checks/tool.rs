//! The checks that look at one tool at a time.

use std::iter;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::javascript;
use super::measure::Budget;
use super::node::{Node, within};
use crate::mcp::headers::ParamHeader;
use crate::rules::hosts::passage::{Offer, Passing};
use crate::schema::clients::{Engine, compiles_in_ajv};
use crate::schema::hosts::{self, Condition, MetaSchema};
use crate::schema::{Reader, Verdict};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum ToolCheck {
    /// What its definition must look like, as the server listed it.
    Must(Condition),
    /// What its name must look like, as the host sends it.
    NameMust(Condition),
    LongestName(usize),
    /// The rest is cut off. It is counted in UTF-16 code units.
    LongestDescription(usize),
    Node(Box<Node>),
    Budget(Budget),
    MetaSchema(MetaSchema),
    NoRecursiveReference,
    NoExternalReference,
    /// Each `x-mcp-header` must be valid.
    ValidHeaderAnnotations,
    /// Its output schema must compile in the TypeScript client of this major version.
    OutputCompiles(u8),
    /// Those that no reference under these keywords leads to.
    PruneDefinitions(Vec<String>),
    MergeRoot,
    NormaliseUnicode,
    RoundNumbers,
}

impl ToolCheck {
    /// The cause, if the tool trips the check. An edit of the schema gives none, since it may be harmless.
    pub fn apply(&self, tool: &mut Passing<'_>, reader: Reader<'_>) -> Option<String> {
        let offer = &mut tool.offer;
        let at = |pointer| format!("see inputSchema{pointer}");
        match self {
            Self::Must(condition) => condition.breach(&tool.definition).map(|breach| in_definition(&breach)),
            Self::NameMust(condition) => (!condition.holds(&offer.name.as_str().into()))
                .then(|| "a character of its name is not allowed there".into()),
            Self::LongestName(most) => {
                let [length, own] =
                    [&offer.name, tool.definition["name"].as_str()?].map(|name| name.encode_utf16().count());
                let prefix = if length > own { " with the prefix" } else { "" };
                (length > *most).then(|| format!("its name has {length} characters{prefix}, and {most} are allowed"))
            }
            Self::LongestDescription(most) => cut_description(offer, *most),
            Self::Node(node) => node.apply(&mut offer.schema, reader),
            Self::Budget(budget) => budget.excess(iter::once(&*offer)),
            Self::MetaSchema(meta_schema) => meta_schema.breach(&offer.schema).map(|why| within("inputSchema", &why)),
            Self::NoRecursiveReference => hosts::recursive_reference(&offer.schema).map(at),
            Self::NoExternalReference => hosts::external_reference(&offer.schema).map(at),
            Self::ValidHeaderAnnotations => ParamHeader::find(&offer.schema).1.first().map(ToString::to_string),
            Self::OutputCompiles(major) => output_fault(tool.definition.get("outputSchema")?, *major),
            Self::PruneDefinitions(keywords) => {
                hosts::prune_definitions(Arc::make_mut(&mut offer.schema), Reader(keywords));
                None
            }
            Self::MergeRoot => {
                let (merged, sentence) = hosts::merge_root(&offer.schema)?;
                offer.schema = merged.into();
                offer.description = format!("{sentence}\n\n{}", offer.description).trim().into();
                None
            }
            Self::NormaliseUnicode => javascript::normalise(offer),
            Self::RoundNumbers => {
                javascript::round_numbers(&mut offer.schema);
                None
            }
        }
    }
}

/// A place in a tool's definition is named without the slash before it.
fn in_definition(explanation: &str) -> String {
    explanation.strip_prefix('/').map_or_else(|| within("its definition", explanation), str::to_owned)
}

fn cut_description(offer: &mut Offer, most: usize) -> Option<String> {
    let units: Vec<u16> = offer.description.encode_utf16().collect();
    let kept = units.get(..most).filter(|_| units.len() > most)?;
    offer.description = (String::from_utf16_lossy(kept) + "… [truncated]").into();
    Some(format!("its description has {} characters, and {most} are kept", units.len()))
}

fn output_fault(schema: &Value, major: u8) -> Option<String> {
    let engine = if major == 1 { Some(Engine::Draft7) } else { Engine::named_by(schema) };
    let Some(engine) = engine else { return Some("outputSchema names a dialect that the client does not know".into()) };
    match compiles_in_ajv(schema, engine) {
        Verdict::Invalid(why) => Some(within("outputSchema", &why)),
        Verdict::Unknown(_) => {
            hosts::external_reference(schema).map(|at| format!("outputSchema{at} refers to another document"))
        }
        Verdict::Valid => None,
    }
}
