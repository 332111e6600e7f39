//! Tool arguments as they are typed: `key=text` and `key:=json`.

use anyhow::{Context as _, bail, ensure};
use serde_json::{Map, Value};

use crate::jsonrpc::number;
use crate::mcp::Tool;
use crate::sys::text::{self, excerpt};

/// `key=text` takes the type that the tool's schema gives the key, and is a string if there is
/// none. `key:=json` is sent as it stands.
pub fn parse_arguments(words: &[String], tool: Option<&Tool>) -> anyhow::Result<Value> {
    parse_for_schema(words, tool.map_or(&Value::Null, Tool::input_schema))
}

pub fn parse_for_schema(words: &[String], schema: &Value) -> anyhow::Result<Value> {
    let mut arguments = Map::new();
    for word in words {
        let Some((key, typed)) = word.split_once('=').filter(|(key, _)| !key.is_empty()) else {
            bail!(
                "`{}` is not an argument; write key=text or key:=json, in quotes if it has spaces",
                excerpt(word, 60)
            );
        };
        let (key, value) = match key.strip_suffix(':') {
            Some(key) => {
                let json = serde_json::from_str(typed);
                (key, json.with_context(|| format!("what follows `{key}:=` is not JSON; for text write {key}=…"))?)
            }
            None => (key, typed_value(key, typed, schema)?),
        };
        ensure!(
            arguments.insert(key.to_owned(), value).is_none(),
            "`{key}` is given twice; for a list write {key}:='[…]'"
        );
    }
    Ok(arguments.into())
}

/// The types that a schema allows, through unions and local references. Empty if it does not say.
pub fn types_of<'a>(schema: &'a Value, root: &'a Value) -> Vec<&'a str> {
    // References can form loops, so the walk is bounded.
    const MOST_STEPS: usize = 100;
    let (mut types, mut unread) = (Vec::new(), std::collections::VecDeque::from([schema]));
    for _ in 0..MOST_STEPS {
        let Some(schema) = unread.pop_front() else { break };
        let entries = |keyword| schema[keyword].as_array().into_iter().flatten().take(MOST_STEPS);
        let named = entries("type").chain([&schema["type"]]).filter_map(Value::as_str);
        for name in named.chain(entries("enum").chain(schema.get("const")).map(|value| type_name(value))) {
            if !types.contains(&name) {
                types.push(name);
            }
        }
        unread.extend(["anyOf", "oneOf", "allOf"].into_iter().flat_map(entries));
        unread.extend(schema["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?)));
    }
    types
}

fn typed_value(key: &str, typed: &str, root: &Value) -> anyhow::Result<Value> {
    let schema = &root["properties"][key];
    if schema.is_null() && root["additionalProperties"] == false && root.get("patternProperties").is_none() {
        let known: Vec<_> =
            root["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
        match text::closest(key, known.iter().copied()) {
            Some(meant) => bail!("there is no argument `{key}`; did you mean `{meant}`?"),
            None if known.is_empty() => bail!("there is no argument `{key}`: it takes none"),
            None => bail!("there is no argument `{key}`; it takes {}", known.join(", ")),
        }
    }
    let types = types_of(schema, root);
    if let Some(value) = read_as(typed, &types) {
        return Ok(value);
    }
    if types.contains(&"array") && !typed.starts_with('[') {
        let item_types = types_of(&schema["items"], root);
        let items = typed.split(',').map(str::trim).filter(|item| !item.is_empty());
        if let Some(items) = items.map(|item| read_as(item, &item_types)).collect() {
            return Ok(Value::Array(items));
        }
    }
    bail!(
        "`{key}` must be of type {}, and `{}` is not; {key}:=JSON sends any value",
        types.join(" or "),
        excerpt(typed, 60)
    )
}

fn read_as(typed: &str, types: &[&str]) -> Option<Value> {
    if types.is_empty() || types.contains(&"string") {
        return Some(typed.into());
    }
    // PowerShell and Python write `True`, and people `08`.
    let word = typed.trim().to_lowercase();
    let value = word.parse::<bool>().ok().map(Value::from).or(number::parse_integer(&word).map(Value::from));
    let value = value.or_else(|| serde_json::from_str(typed).ok())?;
    (types.contains(&type_name(&value)) || (value.is_number() && types.contains(&"number"))).then_some(value)
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(written) if number::is_integer(written) => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(words: &str) -> anyhow::Result<Value> {
        let schema = json!({
            "additionalProperties": false,
            "$defs": {"loop": {"anyOf": [{"$ref": "#/$defs/loop"}, {"type": "boolean"}]}},
            "properties": {
                "title": {"type": "string"},
                "seats": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
                "price": {"type": "number"},
                "open": {"$ref": "#/$defs/loop"},
                "floors": {"type": "array", "items": {"enum": [1, 2]}},
            },
        });
        parse_for_schema(&words.split(' ').map(str::to_owned).collect::<Vec<_>>(), &schema)
    }

    #[test]
    fn the_schema_gives_the_type() {
        assert_eq!(
            parse("title=1:=2 seats=08 price=1.5 open=True floors=1,2 extra:=[null]").unwrap(),
            json!({"title": "1:=2", "seats": 8, "price": 1.5, "open": true, "floors": [1, 2], "extra": [null]})
        );
    }

    #[test]
    fn a_mistake_is_named() {
        for (words, cause) in [
            ("seats=1.5", "`seats` must be of type integer or null"),
            ("titel=a", "did you mean `title`?"),
            ("title:=a", "is not JSON"),
            ("title=a title=b", "given twice"),
            ("title=two words", "`words` is not an argument"),
        ] {
            assert!(parse(words).unwrap_err().to_string().contains(cause), "{words}");
        }
    }
}
