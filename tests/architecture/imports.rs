//! Which source file names something from which other, with re-exports followed to their origin.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A module's path below the crate's root, or a path as the code spells it.
type Path = Vec<String>;

/// The paths in one file.
#[derive(Default)]
struct Paths {
    /// Each name that a `use` brings in, and what it stands for.
    imported: BTreeMap<String, Path>,
    /// The modules imported with `*`.
    globs: Vec<Path>,
    /// Everything but re-exports, which only pass a name on.
    needed: Vec<Path>,
}

pub struct Imports(BTreeMap<Path, Paths>);

impl Imports {
    /// From each file's module, such as `rules/view`, and its code.
    pub fn read<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut modules = BTreeMap::new();
        for (module, code) in files {
            let mut paths = Paths::default();
            paths.read_code(code.parse().unwrap());
            modules.insert(module.split_terminator('/').map(str::to_owned).collect(), paths);
        }
        Self(modules)
    }

    /// For each file, the other files whose items it names.
    pub fn edges(&self) -> BTreeMap<String, BTreeSet<String>> {
        let mut edges = BTreeMap::new();
        for (module, paths) in &self.0 {
            let homes = paths.needed.iter().filter_map(|path| self.home(&self.scope_of(module, &path[0]), path));
            let others = homes.filter(|home| home != module).map(|home| home.join("/"));
            edges.insert(module.join("/"), others.collect());
        }
        edges
    }

    /// The shortest circle through each file that lies on one, each told once.
    pub fn circles(&self) -> BTreeSet<String> {
        let edges = self.edges();
        let mut circles = BTreeSet::new();
        for start in edges.keys() {
            if let Some(mut circle) = shortest_circle(&edges, start) {
                let first = (0..circle.len()).min_by_key(|place| circle[*place]).unwrap();
                circle.rotate_left(first);
                circles.insert(circle.join(" -> "));
            }
        }
        circles
    }

    /// The module that defines the item at this path. `None` if the path names a module.
    fn home(&self, module: &Path, path: &[String]) -> Option<Path> {
        let (name, rest) = path.split_first()?;
        let child = [module.as_slice(), std::slice::from_ref(name)].concat();
        match name.as_str() {
            "crate" => return self.home(&Path::new(), rest),
            "super" => return self.home(&module[..module.len() - 1].to_vec(), rest),
            "self" => return self.home(module, rest),
            _ => {}
        }
        // A function may have the name of its module, as in `pub use run::run`.
        if !rest.is_empty() && self.0.contains_key(&child) {
            return self.home(&child, rest);
        }
        match self.0[module].imported.get(name) {
            Some(target) if (rest.is_empty() && target.len() > 1) || target[0] != *name => {
                self.home(module, &[target, rest].concat())
            }
            _ if self.0.contains_key(&child) => None,
            _ => Some(module.clone()),
        }
    }

    /// The module in which to look a name up: this one, or one whose imports it takes with `*`.
    fn scope_of(&self, module: &Path, name: &str) -> Path {
        for glob in &self.0[module].globs {
            let mut source = module.clone();
            for step in glob {
                match step.as_str() {
                    "crate" => source.clear(),
                    "super" => drop(source.pop()),
                    _ => source.push(step.clone()),
                }
            }
            if self.0.get(&source).is_some_and(|paths| paths.imported.contains_key(name)) {
                return source;
            }
        }
        module.clone()
    }
}

fn shortest_circle<'a>(edges: &'a BTreeMap<String, BTreeSet<String>>, start: &'a str) -> Option<Vec<&'a str>> {
    let mut routes = std::collections::VecDeque::from([vec![start]]);
    let mut reached = BTreeSet::new();
    while let Some(route) = routes.pop_front() {
        for next in &edges[*route.last().unwrap()] {
            if next == start {
                return Some(route);
            }
            if reached.insert(next) {
                routes.push_back([route.as_slice(), &[next]].concat());
            }
        }
    }
    None
}

impl Paths {
    fn read_code(&mut self, code: TokenStream) {
        let tokens: Vec<TokenTree> = code.into_iter().collect();
        let is = |place: usize, text: &str| match tokens.get(place) {
            Some(TokenTree::Group(_)) | None => false,
            Some(token) => token.to_string() == text,
        };
        let mut place = 0;
        while place < tokens.len() {
            let start = place;
            place += 1;
            match &tokens[start] {
                TokenTree::Group(group) => self.read_code(group.stream()),
                TokenTree::Ident(word) if word == "use" && !is(place, "<") => {
                    let end = (place..).find(|end| is(*end, ";")).unwrap();
                    let is_reexport = (start.saturating_sub(2)..start).any(|before| is(before, "pub"));
                    self.read_use(Path::new(), &tokens[place..end], is_reexport);
                    place = end;
                }
                TokenTree::Ident(word) => {
                    let mut path = vec![word.to_string()];
                    while is(place, ":") && is(place + 1, ":") && matches!(tokens[place + 2], TokenTree::Ident(_)) {
                        path.push(tokens[place + 2].to_string());
                        place += 3;
                    }
                    // A field, a method or a declaration may share its name with an imported item.
                    let follows = |text| start > 0 && is(start - 1, text);
                    if path.len() > 1 || !(follows(".") || follows("mod") || follows("fn") || is(place, ":")) {
                        self.needed.push(path);
                    }
                }
                _ => {}
            }
        }
    }

    fn read_use(&mut self, mut path: Path, tree: &[TokenTree], is_reexport: bool) {
        let mut alias = None;
        for (place, token) in tree.iter().enumerate() {
            match token {
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                    let branches: Vec<TokenTree> = group.stream().into_iter().collect();
                    for branch in branches.split(|token| token.to_string() == ",").filter(|branch| !branch.is_empty()) {
                        self.read_use(path.clone(), branch, is_reexport);
                    }
                    return;
                }
                TokenTree::Punct(mark) if mark.as_char() == '*' => {
                    self.needed.push([path.as_slice(), &["*".to_owned()]].concat());
                    return self.globs.push(path);
                }
                TokenTree::Ident(word) if word == "as" => {
                    alias = Some(tree[place + 1].to_string());
                    break;
                }
                TokenTree::Ident(word) if word != "self" || path.is_empty() => path.push(word.to_string()),
                _ => {}
            }
        }
        if !is_reexport {
            self.needed.push(path.clone());
        }
        self.imported.insert(alias.unwrap_or_else(|| path[path.len() - 1].clone()), path);
    }
}
