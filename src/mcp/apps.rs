//! MCP Apps, the extension with which a tool names an HTML page for the host to show.

use serde_json::{Value, json};

pub const EXTENSION: &str = "io.modelcontextprotocol/ui";
pub const MIME_TYPE: &str = "text/html;profile=mcp-app";
pub const SCHEME: &str = "ui://";
/// The deprecated place of a tool's `resourceUri`, directly in its `_meta`.
pub const FLAT_KEY: &str = "ui/resourceUri";

/// What a host that shows apps has under the `extensions` of its capabilities.
pub fn host_extensions() -> Value {
    json!({EXTENSION: {"mimeTypes": [MIME_TYPE]}})
}

/// What either party's capabilities hold for the extension.
pub fn settings(capabilities: &Value) -> Option<&Value> {
    capabilities["extensions"].get(EXTENSION)
}

/// The resource that a tool's definition names as its UI.
pub fn resource_uri(tool: &Value) -> Option<&str> {
    tool["_meta"]["ui"]["resourceUri"].as_str().or(tool["_meta"][FLAT_KEY].as_str())
}

/// Whether a tool is for apps to call, and to be kept from the model.
pub fn is_for_apps_only(tool: &Value) -> bool {
    let visibility = tool["_meta"]["ui"]["visibility"].as_array();
    visibility.is_some_and(|who| !who.is_empty() && who.iter().all(|one| one == "app"))
}

/// Whether a tool has the extension's metadata, however ill-formed. A server may have a `ui` of its own in `_meta`.
pub fn is_marked_tool(tool: &Value) -> bool {
    let ui = &tool["_meta"]["ui"];
    let member = ui.get("resourceUri").or(ui.get("visibility")).or(tool["_meta"].get(FLAT_KEY));
    member.is_some() || ui.as_str().is_some_and(|uri| uri.starts_with(SCHEME))
}

/// Whether a resource or its contents are meant as an app. The scheme does not tell, since older kinds of UI have it too.
pub fn is_marked_resource(resource: &Value) -> bool {
    let is_app_type = |named: &str| named.replace([' ', '"'], "").to_lowercase().contains(";profile=mcp-app");
    resource["mimeType"].as_str().is_some_and(is_app_type)
}
