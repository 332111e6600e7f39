//! Reads the members of a message in one pass, without building its JSON tree.

use std::borrow::Cow;
use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{Id, Kind};

/// The members of a message, each as it was written. Of a repeated member the last one counts.
///
/// Give `Params` a type of your own to have the params read in the same pass.
#[derive(Default)]
pub struct Outline<'a, Params = Option<&'a RawValue>> {
    pub jsonrpc: Option<&'a RawValue>,
    pub id: Option<&'a RawValue>,
    pub method: Option<&'a RawValue>,
    pub params: Params,
    pub result: Option<&'a RawValue>,
    pub error: Option<&'a RawValue>,
    /// A member is repeated, or is not one of JSON-RPC's.
    pub has_extra_members: bool,
}

/// A value that is filled in from the members of a JSON object.
pub trait Members<'a> {
    /// Must take the member's value from `object`, or fail.
    fn read_member<A: MapAccess<'a>>(&mut self, name: &str, object: &mut A) -> Result<(), A::Error>;
}

/// Deserializes [`Members`]. Unlike a derived struct, it refuses an array and accepts a repeated name.
#[derive(Default)]
pub struct Object<T>(pub T);

impl<'a, Params: Default + Deserialize<'a>> Outline<'a, Params> {
    /// `None` unless the text is one JSON object, with params of that type or none.
    pub fn read(json: &'a str) -> Option<Self> {
        let Object(outline) = serde_json::from_str(json).ok()?;
        Some(outline)
    }

    pub fn kind(&self) -> Option<Kind> {
        Kind::by_members(self.method.is_some(), self.id.is_some(), self.result.or(self.error).is_some())
    }

    /// The id, if it is a string or an integer.
    pub fn usable_id(&self) -> Option<Id> {
        Id::from_json(self.id?.get())
    }

    /// The method, if it is a string.
    pub fn method_name(&self) -> Option<Cow<'a, str>> {
        let Text(name) = serde_json::from_str(self.method?.get()).ok()?;
        Some(name)
    }
}

/// Each of these members as it was written, if the JSON is an object that has it.
pub fn members<'a, const N: usize>(json: &'a RawValue, names: [&str; N]) -> [Option<&'a RawValue>; N] {
    let wanted = Object(names.map(|name| (name, None)));
    json.deserialize_map(wanted).map_or([None; N], |Object(found)| found.map(|(_, value)| value))
}

/// A string that is copied only if it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a, Params: Deserialize<'a>> Members<'a> for Outline<'a, Params> {
    fn read_member<A: MapAccess<'a>>(&mut self, name: &str, object: &mut A) -> Result<(), A::Error> {
        let member = match name {
            "jsonrpc" => &mut self.jsonrpc,
            "id" => &mut self.id,
            "method" => &mut self.method,
            "result" => &mut self.result,
            "error" => &mut self.error,
            "params" => {
                self.params = object.next_value()?;
                return Ok(());
            }
            _ => {
                self.has_extra_members = true;
                return IgnoredAny.read_member(name, object);
            }
        };
        self.has_extra_members |= member.is_some();
        *member = Some(object.next_value()?);
        Ok(())
    }
}

impl<'a, const N: usize> Members<'a> for [(&str, Option<&'a RawValue>); N] {
    fn read_member<A: MapAccess<'a>>(&mut self, name: &str, object: &mut A) -> Result<(), A::Error> {
        let value = object.next_value()?;
        if let Some((_, found)) = self.iter_mut().find(|(wanted, _)| *wanted == name) {
            *found = Some(value);
        }
        Ok(())
    }
}

impl<'a> Members<'a> for IgnoredAny {
    fn read_member<A: MapAccess<'a>>(&mut self, _: &str, object: &mut A) -> Result<(), A::Error> {
        object.next_value().map(|IgnoredAny| ())
    }
}

impl<'a, T: Default + Members<'a>> Deserialize<'a> for Object<T> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Self::default())
    }
}

impl<'a, T: Members<'a>> Visitor<'a> for Object<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some(Text(name)) = object.next_key()? {
            self.0.read_member(&name, &mut object)?;
        }
        Ok(self)
    }
}
