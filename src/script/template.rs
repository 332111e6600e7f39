//! `${name}` in a script, and the values that it stands for.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use serde_json::Value;

use crate::sys::lock;
use crate::sys::text::text_of;

/// Fresh in each run of a script.
pub const RANDOM: [&str; 3] = ["random.id", "random.uuid", "random.date"];

/// What the variables of one template may come to. Each can hold another many times over, so a few lines multiply.
const MOST_MEBIBYTES: usize = 64;
/// How deeply the value of a variable may be nested, as in a message.
const DEEPEST: usize = 128;
/// What a part of a value takes besides its text.
const PART_SIZE: usize = 100;

/// What a variable counts as while a script is read. It does for a text and for a number.
pub static STAND_IN: LazyLock<Value> = LazyLock::new(|| 1.into());

#[derive(Clone, Debug, Default)]
pub struct Variables {
    values: HashMap<String, Value>,
    /// While a script is read, an `env.NAME` with no value is noted here, and is no error.
    wanted: Option<Arc<Mutex<Vec<String>>>>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TemplateError {
    #[error("`${{{0}}}` has no value")]
    Unset(String),
    #[error("`${{{0}}}` is not a number")]
    NotNumber(String),
    #[error("`${{` is not followed by a name and `}}`; write `$${{` for those two characters themselves")]
    Malformed,
    #[error("with `${{{0}}}`, the variables come to more than {MOST_MEBIBYTES} MiB or {DEEPEST} levels of nesting")]
    TooLarge(String),
}

enum Piece<'a> {
    Text(&'a str),
    Variable { name: &'a str, form: Option<&'a str> },
}

impl Variables {
    pub fn with_random() -> Self {
        let hex = |digits: usize| (0..digits).map(|_| fastrand::digit(16)).collect::<String>();
        let id = (0..12).map(|_| fastrand::lowercase()).collect::<String>();
        let uuid = format!("{}-{}-4{}-a{}-{}", hex(8), hex(4), hex(3), hex(3), hex(12));
        // So far ahead, and one of so many days, that a booking on it meets no other.
        let date = format!("{}-{:02}-{:02}", fastrand::u16(2200..3000), fastrand::u8(1..=12), fastrand::u8(2..=27));
        let values = RANDOM.into_iter().map(str::to_owned).zip([id, uuid, date].map(Value::from)).collect();
        Self { values, wanted: None }
    }

    pub fn for_reading() -> Self {
        Self { values: HashMap::new(), wanted: Some(Arc::default()) }
    }

    /// Each use of an `env.NAME` with no value, since this was last asked.
    pub fn take_wanted(&self) -> Vec<String> {
        self.wanted.as_ref().map(|wanted| std::mem::take(&mut *lock(wanted))).unwrap_or_default()
    }

    pub fn get(&self, name: &str) -> Result<&Value, TemplateError> {
        match (self.values.get(name), &self.wanted) {
            (Some(value), _) => Ok(value),
            (None, Some(wanted)) if name.starts_with("env.") => {
                lock(wanted).push(name.to_owned());
                Ok(&STAND_IN)
            }
            (None, _) => Err(TemplateError::Unset(name.to_owned())),
        }
    }

    pub fn set(&mut self, name: &str, value: Value) {
        self.values.insert(name.to_owned(), value);
    }

    /// Sets each variable to its template, filled from those before it. They share one limit.
    pub fn define(&mut self, templates: &[(String, Value)]) -> Result<(), TemplateError> {
        let mut room = MOST_MEBIBYTES << 20;
        for (name, template) in templates {
            let value = self.fill_within(template, &mut room)?;
            self.set(name, value);
        }
        Ok(())
    }

    /// A string that is one variable and nothing else takes that variable's type.
    pub fn fill(&self, template: &Value) -> Result<Value, TemplateError> {
        self.fill_within(template, &mut (MOST_MEBIBYTES << 20))
    }

    /// `quote` escapes each value for the template's own syntax, such as a regular expression.
    pub fn fill_text(&self, template: &str, quote: fn(&str) -> String) -> Result<String, TemplateError> {
        self.fill_text_within(template, quote, &mut (MOST_MEBIBYTES << 20))
    }

    fn fill_within(&self, template: &Value, room: &mut usize) -> Result<Value, TemplateError> {
        Ok(match template {
            Value::String(text) => match pieces(text)?[..] {
                [Piece::Variable { name, form: None }] => self.get_within(name, room)?.clone(),
                [Piece::Variable { name, form: Some("number") }] => {
                    let number = text_of(self.get_within(name, room)?).parse();
                    Value::Number(number.map_err(|_| TemplateError::NotNumber(name.to_owned()))?)
                }
                _ => self.fill_text_within(text, str::to_owned, room)?.into(),
            },
            Value::Array(items) => items.iter().map(|item| self.fill_within(item, room)).collect::<Result<_, _>>()?,
            Value::Object(members) => {
                let fill = |(key, member): (&String, _)| {
                    Ok((self.fill_text_within(key, str::to_owned, room)?, self.fill_within(member, room)?))
                };
                Value::Object(members.iter().map(fill).collect::<Result<_, _>>()?)
            }
            other => other.clone(),
        })
    }

    fn fill_text_within(
        &self,
        text: &str,
        quote: fn(&str) -> String,
        room: &mut usize,
    ) -> Result<String, TemplateError> {
        let fill = |piece: &Piece<'_>| match piece {
            Piece::Text(text) => Ok((*text).to_owned()),
            Piece::Variable { name, .. } => Ok(quote(&text_of(self.get_within(name, room)?))),
        };
        pieces(text)?.iter().map(fill).collect()
    }

    fn get_within(&self, name: &str, room: &mut usize) -> Result<&Value, TemplateError> {
        let value = self.get(name)?;
        make_room(value, DEEPEST, room).ok_or_else(|| TemplateError::TooLarge(name.to_owned()))?;
        Ok(value)
    }
}

/// Takes the size of a value off `room`. `None` if it does not fit, or has more levels.
fn make_room(value: &Value, levels: usize, room: &mut usize) -> Option<()> {
    let length = match value {
        Value::String(text) => text.len(),
        Value::Number(number) => number.as_str().len(),
        Value::Object(members) => members.keys().map(String::len).sum(),
        _ => 0,
    };
    *room = room.checked_sub(PART_SIZE + length)?;
    let members = value.as_object().into_iter().flat_map(|members| members.values());
    let mut parts = value.as_array().into_iter().flatten().chain(members);
    parts.try_for_each(|part| make_room(part, levels.checked_sub(1)?, room))
}

/// The template that stands for this very text.
pub fn escape(text: &str) -> String {
    text.replace("${", "$${")
}

pub fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
}

/// For a value between the quotes of a JSONPath filter.
pub fn quote_for_path(text: &str) -> String {
    let quote = |c: char| match c {
        '\'' | '"' | '\\' | '\0'..' ' => format!("\\u{:04X}", u32::from(c)),
        _ => c.into(),
    };
    text.chars().map(quote).collect()
}

fn pieces(mut text: &str) -> Result<Vec<Piece<'_>>, TemplateError> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = text.split_once("${") {
        if before.ends_with('$') {
            pieces.extend([Piece::Text(before), Piece::Text("{")]);
            text = after;
            continue;
        }
        let (inside, rest) = after.split_once('}').ok_or(TemplateError::Malformed)?;
        let (name, form) = inside.split_once(':').map_or((inside, None), |(name, form)| (name, Some(form)));
        if !name.split('.').all(is_name) || !matches!(form, None | Some("text" | "number")) {
            return Err(TemplateError::Malformed);
        }
        pieces.extend([Piece::Text(before), Piece::Variable { name, form }]);
        text = rest;
    }
    pieces.push(Piece::Text(text));
    pieces.retain(|piece| !matches!(piece, Piece::Text("")));
    Ok(pieces)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn variables_that_multiply_or_nest_without_end_are_refused() {
        let forms: [fn(String) -> Value; 3] =
            [|inner| inner.repeat(1000).into(), |inner| json!(vec![inner; 1000]), |inner| json!([[[[inner]]]])];
        for form in forms {
            let mut templates = vec![("v0".to_owned(), json!("x"))];
            templates.extend((0..40).map(|number| (format!("v{}", number + 1), form(format!("${{v{number}}}")))));
            assert_eq!(Variables::default().define(&templates[..2]), Ok(()));
            assert!(matches!(Variables::default().define(&templates), Err(TemplateError::TooLarge(_))));
        }
    }

    #[test]
    fn a_lone_variable_keeps_its_type() {
        let mut variables = Variables::default();
        variables.set("n", json!(7));
        variables.set("s", json!("8"));
        let filled = variables.fill(&json!(["${n}", "#${n}", "${n:text}", "${s:number}", "$${n} $5", ""]));
        assert_eq!(filled, Ok(json!([7, "#7", "7", 8, "${n} $5", ""])));
        assert_eq!(variables.fill(&json!("${m}")), Err(TemplateError::Unset("m".into())));
        assert_eq!(variables.fill(&json!("${n")), Err(TemplateError::Malformed));
    }

    #[test]
    fn escaped_text_comes_back_as_it_was() {
        for text in ["${a}", "$${a}", "$$${", "${${}}"] {
            assert_eq!(Variables::default().fill(&escape(text).into()), Ok(text.into()));
        }
    }

    #[test]
    fn a_value_stays_text_in_a_path() {
        let path = format!("$[?@ == '{}']", quote_for_path(r#"a' || "\"#));
        let found = serde_json_path::JsonPath::parse(&path).unwrap();
        assert_eq!(found.query(&json!(["a", r#"a' || "\"#])).len(), 1);
    }
}
