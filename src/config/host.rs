//! The programs whose configurations are read, and how to tell whose a file is.

use std::path::Path;

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    /// The `mcpServers` layout, in a file that no host that we know has a claim to.
    Generic,
    ClaudeDesktop,
    ClaudeCode,
    VsCode,
    Cursor,
    Zed,
    GeminiCli,
    Codex,
}

/// By the file's folder.
const FOLDERS: [(&str, Host); 7] = [
    (".vscode", Host::VsCode),
    (".devcontainer", Host::VsCode),
    (".cursor", Host::Cursor),
    (".zed", Host::Zed),
    (".gemini", Host::GeminiCli),
    (".codex", Host::Codex),
    (".claude", Host::ClaudeCode),
];

/// By the end of the file's name.
const NAMES: [(&str, Host); 7] = [
    (".mcp.json", Host::ClaudeCode),
    (".claude.json", Host::ClaudeCode),
    ("claude_desktop_config.json", Host::ClaudeDesktop),
    (".code-workspace", Host::VsCode),
    ("devcontainer.json", Host::VsCode),
    ("gemini-extension.json", Host::GeminiCli),
    (".toml", Host::Codex),
];

/// By a member that only that host's files have.
const MEMBERS: [(&str, Host); 7] = [
    ("/mcp_servers", Host::Codex),
    ("/context_servers", Host::Zed),
    ("/projects", Host::ClaudeCode),
    ("/inputs", Host::VsCode),
    ("/mcp/servers", Host::VsCode),
    ("/settings/mcp", Host::VsCode),
    ("/customizations/vscode", Host::VsCode),
];

impl Host {
    /// The path decides, and failing that the layout.
    pub(super) fn of(path: &Path, document: &Value) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let by_folder = FOLDERS.iter().find(|(folder, _)| path.parent().is_some_and(|own| own.ends_with(folder)));
        let by_name = || NAMES.iter().find(|(end, _)| name.ends_with(end));
        let by_layout = || MEMBERS.iter().find(|(member, _)| document.pointer(member).is_some());
        // No other host keeps `mcpServers` among its settings.
        let is_geminis = (name == "settings.json" || name.contains("gemini")) && document["mcpServers"].is_object();
        match by_folder.or_else(by_name).or_else(by_layout) {
            Some((_, host)) => *host,
            None if is_geminis => Self::GeminiCli,
            None => Self::Generic,
        }
    }

    /// The name in JSON output.
    pub fn id(self) -> &'static str {
        match self {
            Self::Generic => "generic",
            Self::ClaudeDesktop => "claude-desktop",
            Self::ClaudeCode => "claude-code",
            Self::VsCode => "vscode",
            Self::Cursor => "cursor",
            Self::Zed => "zed",
            Self::GeminiCli => "gemini-cli",
            Self::Codex => "codex",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Generic => "any host",
            Self::ClaudeDesktop => "Claude Desktop",
            Self::ClaudeCode => "Claude Code",
            Self::VsCode => "VS Code",
            Self::Cursor => "Cursor",
            Self::Zed => "Zed",
            Self::GeminiCli => "Gemini CLI",
            Self::Codex => "Codex",
        }
    }

    pub(super) fn has_variables(self) -> bool {
        !matches!(self, Self::Zed | Self::Codex)
    }

    /// Whether the host leaves `${NAME}` as it is. We fill it in all the same, where that cannot be a mistake.
    pub(super) fn leaves_plain_names(self) -> bool {
        matches!(self, Self::ClaudeDesktop | Self::VsCode)
    }

    pub(super) fn expands_tilde(self) -> bool {
        matches!(self, Self::VsCode | Self::Cursor)
    }

    /// Whether `command` may hold the arguments too.
    pub(super) fn takes_command_lines(self) -> bool {
        matches!(self, Self::Cursor | Self::Zed)
    }
}
