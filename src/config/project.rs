//! The project that a configuration file belongs to, which is what `${workspaceFolder}` means.

use std::path::Path;

/// Where in a project each host keeps its settings.
const HOST_FOLDERS: [&str; 11] = [
    ".vscode",
    ".devcontainer",
    ".cursor",
    ".claude",
    ".codex",
    ".gemini",
    ".roo",
    ".zed",
    ".amazonq",
    ".continue",
    ".kiro/settings",
];
/// Where in the home folder programs keep their settings, besides the hidden folders.
const USER_FOLDERS: [&str; 2] = ["AppData/Roaming", "Library/Application Support"];

/// `None` for a user's own settings, which serve every project. Both paths are absolute.
pub fn project_of<'a>(config: &'a Path, home: Option<&Path>) -> Option<&'a Path> {
    let folder = config.parent()?;
    if let Some(settings) = HOST_FOLDERS.into_iter().find(|settings| folder.ends_with(settings)) {
        let project = folder.ancestors().nth(Path::new(settings).iter().count())?;
        return (home != Some(project)).then_some(project);
    }
    let is_users_own = home.and_then(|home| config.strip_prefix(home).ok()).is_some_and(|in_home| {
        in_home.to_string_lossy().starts_with('.') || USER_FOLDERS.iter().any(|folder| in_home.starts_with(folder))
    });
    (!is_users_own).then_some(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_belongs_to_the_project_around_it_and_never_to_the_home_folder() {
        for (config, project) in [
            ("/home/ana/app/.vscode/mcp.json", Some("/home/ana/app")),
            ("/home/ana/app/.kiro/settings/mcp.json", Some("/home/ana/app")),
            ("/home/ana/app/.mcp.json", Some("/home/ana/app")),
            ("/home/ana/.config/app/.cursor/mcp.json", Some("/home/ana/.config/app")),
            ("/tmp/.hidden/mcp.json", Some("/tmp/.hidden")),
            ("/home/ana/.cursor/mcp.json", None),
            ("/home/ana/.claude.json", None),
            ("/home/ana/.config/Code/User/mcp.json", None),
            ("/home/ana/AppData/Roaming/Code/User/mcp.json", None),
        ] {
            assert_eq!(project_of(Path::new(config), Some(Path::new("/home/ana"))), project.map(Path::new), "{config}");
        }
    }
}
