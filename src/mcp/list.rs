//! The four things that a server lists.

use serde_json::Value;

use super::method;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct List {
    pub method: &'static str,
    pub capability: &'static str,
    /// What one entry is called.
    pub noun: &'static str,
    /// The member of a page that holds the entries.
    pub member: &'static str,
    /// The member of an entry that identifies it.
    pub key: &'static str,
    /// The request that uses an entry.
    pub used_by: &'static str,
    /// The notification that says that the list has changed.
    pub changed: &'static str,
}

impl List {
    pub const TOOLS: Self = Self {
        method: method::TOOLS_LIST,
        capability: "tools",
        noun: "tool",
        member: "tools",
        key: "name",
        used_by: method::TOOLS_CALL,
        changed: method::TOOLS_CHANGED,
    };
    pub const PROMPTS: Self = Self {
        method: method::PROMPTS_LIST,
        capability: "prompts",
        noun: "prompt",
        member: "prompts",
        key: "name",
        used_by: method::PROMPTS_GET,
        changed: method::PROMPTS_CHANGED,
    };
    pub const RESOURCES: Self = Self {
        method: method::RESOURCES_LIST,
        capability: "resources",
        noun: "resource",
        member: "resources",
        key: "uri",
        used_by: method::RESOURCES_READ,
        changed: method::RESOURCES_CHANGED,
    };
    pub const TEMPLATES: Self = Self {
        method: method::TEMPLATES_LIST,
        noun: "template",
        member: "resourceTemplates",
        key: "uriTemplate",
        ..Self::RESOURCES
    };

    pub const ALL: [Self; 4] = [Self::TOOLS, Self::PROMPTS, Self::RESOURCES, Self::TEMPLATES];
    /// The one that each capability promises.
    pub const OF_CAPABILITIES: [Self; 3] = [Self::TOOLS, Self::PROMPTS, Self::RESOURCES];

    /// The list that this method asks for.
    pub fn of(method: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|list| list.method == method)
    }

    pub fn entries(self, page: &Value) -> &[Value] {
        page[self.member].as_array().map_or(&[], Vec::as_slice)
    }

    pub fn names(self, page: &Value) -> impl Iterator<Item = &str> {
        self.entries(page).iter().filter_map(move |entry| entry[self.key].as_str())
    }
}
