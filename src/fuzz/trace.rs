//! Reads a stack trace on stderr: what was thrown, and where in the author's own code.

use std::sync::LazyLock;

use regex::Regex;

const MOST_SHOWN: usize = 8;
/// Parts of the paths of runtimes and of installed packages.
const LIBRARIES: [&str; 10] = [
    "site-packages",
    "dist-packages",
    "/lib/python",
    "\\Lib\\",
    "<frozen",
    "node_modules",
    "/rustc/",
    ".cargo",
    "/go/src/",
    "/pkg/mod/",
];

static FRAME: LazyLock<Regex> = LazyLock::new(|| {
    let python = r#"File "(?<python>[^"]+)", line (?<at>[0-9]+)"#;
    let others = r"(?<file>[^ \t(]+\.(?:py|[cm]?[jt]s|go|rs|java|kt|cs|rb|php)):(?:line )?(?<line>[0-9]+)";
    Regex::new(&format!("{python}|{others}")).expect("a valid pattern")
});
static THROWN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[ |]*(?<thrown>[A-Za-z0-9_.]*(?:Error|Exception|error|panic|Iteration)(?: \[[A-Z_]+\])?(?::.*)?)$")
        .expect("a valid pattern")
});

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// Such as `KeyError: 'start'`.
    pub thrown: Option<String>,
    /// The innermost frame that is not in a library, as `server.py:12`.
    pub place: Option<String>,
    /// The lines that are worth showing.
    pub lines: Vec<String>,
}

impl Trace {
    pub fn read(stderr: &[String]) -> Self {
        // Python underlines a part of each line, which only takes room.
        let lines: Vec<_> = stderr.iter().filter(|line| !line.trim_matches([' ', '^', '~']).is_empty()).collect();
        // If the code that was to handle an exception has failed itself, that is the fault.
        let mut parts = lines.rsplit(|line| line.contains("During handling of the above exception"));
        let is_own = |part: &&[&String]| {
            part.iter().take_while(|line| !THROWN.is_match(line)).any(|line| own_place(line).is_some())
        };
        let lines = parts.find(is_own).unwrap_or(&lines);
        // Of exceptions that wrap one another, Python prints the cause first.
        let thrown_at = lines.iter().position(|line| THROWN.is_match(line));
        let thrown = thrown_at.and_then(|at| THROWN.captures(lines[at])).map(|found| found["thrown"].trim().to_owned());
        let is_python = lines.iter().any(|line| line.contains("Traceback"));
        let own_frame = |(at, line): (usize, &&String)| Some((at, own_place(line)?));
        let frame = if is_python {
            lines.iter().enumerate().take(thrown_at.unwrap_or(lines.len())).rev().find_map(own_frame)
        } else {
            lines.iter().enumerate().skip(thrown_at.unwrap_or_default()).find_map(own_frame)
        };
        let (frame_at, place) = frame.unzip();
        let mut shown: Vec<usize> = match (frame_at, thrown_at) {
            (Some(frame), Some(thrown)) if is_python && thrown > frame + 2 => vec![frame, frame + 1, thrown],
            (Some(frame), Some(thrown)) if is_python => (frame..=thrown).collect(),
            (_, Some(thrown)) if is_python => (thrown.saturating_sub(4)..=thrown).collect(),
            (_, Some(thrown)) => (thrown..lines.len()).take(MOST_SHOWN / 2).collect(),
            (_, None) => (lines.len().saturating_sub(MOST_SHOWN)..lines.len()).collect(),
        };
        if let Some(thrown) = thrown_at.filter(|at| is_python && lines[*at].contains(" validation error")) {
            // pydantic names each field on a line of its own, and says on the next what is wrong with it.
            shown.extend((thrown + 1..lines.len()).take(2));
        }
        Self { thrown, place, lines: shown.into_iter().map(|at| lines[at].trim_end().to_owned()).collect() }
    }
}

fn own_place(line: &str) -> Option<String> {
    let frame = FRAME.captures(line).filter(|_| !LIBRARIES.iter().any(|library| line.contains(library)))?;
    let file = frame.name("python").or(frame.name("file"))?.as_str();
    let number = frame.name("at").or(frame.name("line"))?.as_str();
    Some(format!("{}:{number}", file.rsplit(['/', '\\']).next()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(stderr: &str) -> Trace {
        Trace::read(&Vec::from_iter(stderr.lines().map(str::to_owned)))
    }

    #[test]
    fn the_place_is_the_authors_innermost_frame() {
        let python = read(
            "Traceback (most recent call last):\n  File \"/app/main.py\", line 9, in call\n    run()\n  \
             File \"/app/tools.py\", line 31, in search\n    re.compile(query)\n    ^^^^^^^^^^\n  \
             File \"/usr/lib/python3.11/re/_parser.py\", line 2, in parse\n    raise error\nre.error: bad escape",
        );
        assert_eq!(python.place.as_deref(), Some("tools.py:31"));
        assert_eq!(python.lines[1..], ["    re.compile(query)", "re.error: bad escape"]);
        let twice = read(
            "Traceback:\n  File \"a.py\", line 1\nKeyError: 1\nDuring handling of the above exception, another:\n\
             Traceback:\n  File \"a.py\", line 5\nNameError: x\nDuring handling of the above exception, another:\n\
             Traceback:\n  File \"site-packages/mcp/b.py\", line 7\nToolError: x",
        );
        assert_eq!((twice.place.unwrap(), twice.thrown.unwrap()), ("a.py:5".into(), "NameError: x".into()));
        let node = read(
            "TypeError: x is not a function\n    at get (/app/node_modules/a/index.js:1:2)\n    \
             at find (file:///app/dist/db.js:40:7)\n    at main (file:///app/dist/index.js:3:1)",
        );
        assert_eq!(
            (node.place.unwrap(), node.thrown.unwrap()),
            ("db.js:40".into(), "TypeError: x is not a function".into())
        );
        let pydantic = read("Traceback:\nValidationError: 1 validation error for Bug\nowner\n  Input should be text\n");
        assert_eq!(pydantic.lines[2..], ["owner", "  Input should be text"]);
        assert_eq!(read("fatal: no disk"), Trace { lines: vec!["fatal: no disk".into()], ..Trace::default() });
    }
}
