//! The masks that are given on the command line.

use regex::Regex;
use serde_json::{Value, json};
use serde_json_path::JsonPath;

use crate::transcript::mask::{self, Mask, PathError};

#[derive(clap::Args)]
pub struct MaskArgs {
    /// Do not compare what this JSONPath finds in an answer, as in '$..elapsed_ms'; may be repeated
    #[arg(long = "mask", value_name = "JSONPATH", value_parser = parse_path, help_heading = "Masks")]
    mask_paths: Vec<(String, JsonPath)>,

    /// Do not compare what this regular expression, or its first group, finds in any text; may be repeated
    #[arg(long = "mask-pattern", value_name = "REGEX", help_heading = "Masks")]
    mask_patterns: Vec<Regex>,
}

impl MaskArgs {
    pub fn masks(&self) -> Vec<Mask> {
        let by_path = self.mask_paths.iter().map(|(_, path)| Mask { path: Some(path.clone()), ..Mask::default() });
        let by_pattern = |pattern: &Regex| Mask { pattern: Some(pattern.clone()), ..Mask::default() };
        by_path.chain(self.mask_patterns.iter().map(by_pattern)).collect()
    }

    /// As the entries of a script's `masks`.
    pub fn written(&self) -> Vec<Value> {
        let by_pattern = self.mask_patterns.iter().map(|pattern| json!({"pattern": pattern.as_str()}));
        self.mask_paths.iter().map(|(typed, _)| json!(typed)).chain(by_pattern).collect()
    }
}

fn parse_path(typed: &str) -> Result<(String, JsonPath), String> {
    // cmd.exe leaves single quotes in place.
    let bare = typed.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(typed);
    let path = mask::parse_path(bare).map_err(|error| match error {
        PathError::Malformed => "a JSONPath begins with `$`; in a shell, put it in single quotes".to_owned(),
        PathError::TooComplex => error.to_string(),
    })?;
    Ok((bare.to_owned(), path))
}
