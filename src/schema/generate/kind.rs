//! What sort of text an argument wants, by its format, its name and its description.
//!
//! In a guess, `{n}` stands for a word that is new in each call and `{day}` for a new date. Every
//! address is from a range that is reserved for examples, so it leads nowhere.

use super::words::has_any;

#[derive(Debug)]
pub struct Kind {
    pub role: Role,
    formats: &'static [&'static str],
    /// A name may end in one of these words, or in two words that are one of them when joined.
    names: &'static [&'static str],
    /// What a description says, in lower case, where the name says nothing.
    phrases: &'static [&'static str],
    /// The likeliest first.
    pub guesses: &'static [&'static str],
    /// Of this kind or nearly, and often mishandled.
    pub awkward: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Names a thing that the server has, or is to make.
    Identifier,
    /// Only the server can issue one, so any that we make up is wrong.
    Cursor,
    File,
    Folder,
    /// A server may connect to it, so it is never free text.
    Address,
    /// Whatever is sent as one is hidden in all that follows, so it must be like nothing else in the run.
    Secret,
    /// Has a syntax of its own.
    Formatted,
    /// Any text may do.
    Free,
}

const FORMATTED: Kind =
    Kind { role: Role::Formatted, formats: &[], names: &[], phrases: &[], guesses: &[], awkward: &[] };

pub static OTHER: Kind = Kind { role: Role::Free, guesses: &["test", "{n}", SENTENCE, "1"], ..FORMATTED };
const SENTENCE: &str = "A short test of this tool, written by mcp-lab so that the call has some real text to work on.";

/// Where two rows would do, the earlier one wins.
static KINDS: &[Kind] = &[
    Kind { role: Role::Cursor, names: &["cursor", "token", "continuation"], guesses: &["1"], ..FORMATTED },
    Kind {
        role: Role::Secret,
        formats: &["password"],
        names: &["password", "passwd", "passphrase", "secret", "apikey", "secretkey", "contraseña", "contrasena"],
        guesses: &["{n}-Pass1"],
        ..FORMATTED
    },
    Kind {
        names: &["timezone", "tz", "zone"],
        phrases: &["iana", "timezone", "time zone"],
        guesses: &["UTC", "America/Guatemala"],
        awkward: &["Asia/Kathmandu", "Pacific/Kiritimati", "Etc/GMT+12", "utc", "America", "+05:30"],
        ..FORMATTED
    },
    Kind {
        formats: &["date-time"],
        names: &["datetime", "timestamp", "at", "since", "until", "deadline"],
        phrases: &["iso 8601", "iso-8601", "rfc 3339", "rfc3339", "timestamp"],
        guesses: &["{day}T10:00:00Z", "{day}T10:00:00", "{day}"],
        awkward: &[
            "2096-02-29T00:00:00Z",
            "2099-12-31T23:59:59.999999999-12:00",
            "2099-01-31T10:00:00+05:45",
            "2024-02-29T12:00:00Z",
            "1969-12-31T23:59:59Z",
            "2026-03-08T02:30:00-05:00",
            "0001-01-01T00:00:00+14:00",
            "9999-12-31T23:59:59Z",
            "2016-12-31T23:59:60Z",
            "2099-01-15T10:00:00",
            "2099-02-30T10:00:00Z",
        ],
        ..FORMATTED
    },
    Kind {
        formats: &["date"],
        names: &["date", "day", "birthday", "due", "fecha", "dia"],
        phrases: &["yyyy-mm-dd", "aaaa-mm-dd"],
        guesses: &["{day}", "2024-01-15", "{day}T10:00:00Z"],
        awkward: &[
            "2096-02-29",
            "2099-12-31",
            "2099-01-31",
            "2024-02-29",
            "2099-01-01",
            "1969-12-31",
            "2020-12-31",
            "2100-02-28",
            "0001-01-01",
            "9999-12-31",
            "2099-02-30",
        ],
        ..FORMATTED
    },
    Kind {
        formats: &["time"],
        names: &["time", "hour", "hora"],
        phrases: &["hh:mm"],
        guesses: &["10:00", "10:00:00Z", "{day}T10:00:00Z", "10:00:00"],
        awkward: &["00:00", "23:59", "12:00", "24:00", "9:05", "00:00:00Z", "23:59:59-12:00", "23:59:60Z"],
        ..FORMATTED
    },
    Kind {
        formats: &["duration"],
        names: &["duration", "interval"],
        guesses: &["PT1S", "1s", "1"],
        awkward: &["PT0S", "PT0.5S", "0"],
        ..FORMATTED
    },
    Kind {
        role: Role::Address,
        formats: &["email", "idn-email"],
        names: &["email", "mail", "emailaddress", "recipient", "cc", "bcc", "correo"],
        phrases: &["email address", "e-mail address"],
        guesses: &["{n}@mcp-lab.invalid", "{n}@example.com"],
        awkward: &["A.B+c@MCP-LAB.INVALID", "añ@mcp-lab.invalid", "\"a@b\"@mcp-lab.invalid", "mcp-lab.invalid"],
    },
    Kind {
        role: Role::Address,
        formats: &["uri", "url", "iri", "uri-reference", "iri-reference"],
        names: &["url", "uri", "link", "href", "endpoint", "webhook", "website"],
        phrases: &["url of", "url to", "the url", "a url", "uri of"],
        guesses: &["https://mcp-lab.invalid/{n}"],
        awkward: &[
            "https://mcp-lab.invalid",
            "http://mcp-lab.invalid:65535/a%20b/?a=1&a=2&b#c",
            "https://mcp-lab.invalid/año/%",
            "https://mcp-lab.invalid:99999/",
            "ftp://mcp-lab.invalid/",
            "mcp-lab.invalid/a",
        ],
    },
    Kind {
        role: Role::Address,
        formats: &["hostname", "idn-hostname"],
        names: &["host", "hostname", "domain"],
        phrases: &["hostname", "host name", "domain name"],
        guesses: &["mcp-lab.invalid"],
        awkward: &["MCP-LAB.INVALID.", "año.mcp-lab.invalid"],
    },
    Kind { role: Role::Address, formats: &["ipv4"], names: &["ip", "ipaddress"], guesses: &["192.0.2.1"], ..FORMATTED },
    Kind { role: Role::Address, formats: &["ipv6"], guesses: &["2001:db8::1"], ..FORMATTED },
    Kind { role: Role::Address, names: &["phone", "phonenumber", "telefono"], guesses: &["+12025550100"], ..FORMATTED },
    Kind {
        role: Role::Folder,
        formats: &["directory-path"],
        names: &["directory", "dir", "folder", "cwd", "root", "workspace", "carpeta", "directorio"],
        phrases: &["path to the director", "directory path", "folder path"],
        ..FORMATTED
    },
    Kind {
        role: Role::File,
        formats: &["path", "file-path"],
        names: &["path", "file", "filename", "filepath", "ruta", "archivo", "fichero"],
        phrases: &["path to", "path of", "file path", "file name", "absolute path", "relative path"],
        ..FORMATTED
    },
    Kind {
        role: Role::Identifier,
        formats: &["uuid"],
        names: &["uuid", "guid"],
        guesses: &["00000000-0000-4000-8000-000000000000"],
        awkward: &["FFFFFFFF-FFFF-4FFF-BFFF-FFFFFFFFFFFF"],
        ..FORMATTED
    },
    Kind { names: &["table", "tablename"], guesses: &[TABLE, "{n}"], role: Role::Identifier, ..FORMATTED },
    Kind { names: &["sheet", "sheetname"], guesses: &["Sheet1", "{n}", "Sheet"], role: Role::Identifier, ..FORMATTED },
    Kind {
        role: Role::Identifier,
        names: &["revision", "rev", "ref", "commit", "sha", "branch"],
        guesses: &["HEAD", "main", "{n}"],
        ..FORMATTED
    },
    Kind {
        role: Role::Identifier,
        names: &["id", "identifier", "handle", "code", "codigo"],
        guesses: &["1", "{n}"],
        awkward: &["0", "-1"],
        ..FORMATTED
    },
    Kind {
        role: Role::Identifier,
        names: &["name", "title", "slug", "key", "label", "tag", "username", "nombre", "titulo"],
        guesses: &["{n}", "test"],
        ..FORMATTED
    },
    Kind {
        names: &["sql"],
        guesses: &[
            "SELECT 1",
            "CREATE TABLE IF NOT EXISTS lab_test (id INTEGER PRIMARY KEY, name TEXT)",
            "INSERT INTO lab_test (name) VALUES ('test')",
        ],
        awkward: &["SELECT NULL", "SELECT 1 WHERE 1 = 0", "SELECT"],
        ..FORMATTED
    },
    Kind { names: &["range"], phrases: &["cell range"], guesses: &["A1:B2", "A1"], awkward: &["B2:A1"], ..FORMATTED },
    Kind {
        names: &["cell"],
        phrases: &["cell reference"],
        guesses: &["A1", "B2", "D5"],
        awkward: &["A0"],
        ..FORMATTED
    },
    Kind { names: &["formula", "expression"], guesses: &["=SUM(A1:A2)", "1+1"], awkward: &["1/0", "1+"], ..FORMATTED },
    Kind { names: &["color", "colour"], guesses: &["#336699", "336699", "red"], awkward: &["#FFF"], ..FORMATTED },
    Kind { names: &["language", "lang", "locale", "idioma"], guesses: &["en", "en-US"], ..FORMATTED },
    Kind { names: &["currency", "moneda"], guesses: &["USD", "EUR"], awkward: &["JPY", "usd"], ..FORMATTED },
    Kind { names: &["country", "pais"], guesses: &["GT", "Guatemala"], ..FORMATTED },
    Kind { names: &["city", "location", "ciudad"], guesses: &["London", "New York"], ..FORMATTED },
    Kind { names: &["version"], guesses: &["1.0.0", "1"], awkward: &["1.0.0-rc.1+b", "v1"], ..FORMATTED },
    Kind { names: &["cron"], phrases: &["cron"], guesses: &["0 0 1 1 *"], awkward: &["0 0 30 2 *"], ..FORMATTED },
    Kind { formats: &["byte"], names: &["base64"], phrases: &["base64"], guesses: &["dGVzdA=="], ..FORMATTED },
    Kind {
        names: &["json"],
        phrases: &["json string", "json object", "json array", "as json", "json-encoded"],
        guesses: &[r#"{"name":"test"}"#, "[]"],
        awkward: &["{}", "[]", "{"],
        ..FORMATTED
    },
];

/// The table that the guesses for SQL make.
const TABLE: &str = "lab_test";
/// At the start of a name, these say what it is, while `file_size` is no file.
const LEADING: [&str; 9] = ["id", "url", "correo", "path", "ruta", "archivo", "fichero", "carpeta", "directorio"];
/// Names that stand for a path in a tool that works on files.
const ENDS_OF_A_MOVE: [&str; 10] =
    ["origen", "destino", "source", "src", "destination", "dest", "dst", "target", "from", "to"];

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Kind {
    /// `tool` holds the words of the tool's name and description.
    pub fn of(format: Option<&str>, name: &[String], description: &str, tool: &[String]) -> &'static Self {
        let description = description.to_lowercase();
        let by_format = KINDS.iter().find(|kind| format.is_some_and(|format| kind.formats.contains(&format)));
        let by_description = || KINDS.iter().find(|kind| kind.phrases.iter().any(|said| description.contains(said)));
        let by_tool = || {
            let speaks_of_sql = description.contains("sql") || has_any(tool, &["sql", "sqlite", "select"]);
            if has_any(name, &["query", "statement"]) && speaks_of_sql {
                Self::named("sql")
            } else if has_any(name, &ENDS_OF_A_MOVE)
                && has_any(tool, &["file", "directory", "folder", "archivo", "fichero", "carpeta"])
            {
                Self::named("path")
            } else {
                None
            }
        };
        by_format.or_else(|| Self::of_name(name)).or_else(by_tool).or_else(by_description).unwrap_or(&OTHER)
    }

    pub fn of_name(name: &[String]) -> Option<&'static Self> {
        let last_two = name[name.len().saturating_sub(2)..].concat();
        let by_end = Self::named(&last_two).or_else(|| Self::named(name.last()?));
        // As in `date_from`, and in Spanish, where the noun comes first.
        let by_start =
            || Self::named(name.first()?).filter(|kind| kind.role == Role::Formatted || LEADING.contains(&&*name[0]));
        // A bare `at` is as often a place as a time.
        by_end.or_else(by_start).filter(|_| name != ["at"])
    }

    pub fn is_path(&self) -> bool {
        matches!(self.role, Role::File | Role::Folder)
    }

    fn named(word: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.names.contains(&word))
    }
}
