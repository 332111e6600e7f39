//! What the names around a value say that it is.
//!
//! A UUID is the same thing wherever it stands. A 1 is not: it may be an issue, a project or a page. So a short value
//! is followed by the *nouns* in the names of its member, of the object around it and of the tool.

use std::ops::Range;

use super::walk::Place;
use super::words;

const ID_WORDS: &[&str] = &["id", "uuid", "guid", "pk", "identifier", "identificador", "folio"];
/// These name an id when they stand alone or with its noun, as in `issue_number`, and not in `phone_number`.
const NUMBER_WORDS: &[&str] = &[
    "number",
    "num",
    "no",
    "nr",
    "nro",
    "numero",
    "número",
    "nummer",
    "key",
    "ref",
    "reference",
    "referencia",
    "codigo",
    "código",
    "clave",
    "slug",
];
const PAGING_WORDS: &[&str] =
    &["next", "prev", "previous", "page", "pagination", "continuation", "siguiente", "pagina", "página"];
/// What the client gets in order to send it back.
const HANDLE_WORDS: &[&str] = &["token", "handle", "session", "etag"];
const QUANTITIES: &[&str] = &[
    "page",
    "limit",
    "count",
    "total",
    "size",
    "offset",
    "priority",
    "quantity",
    "amount",
    "length",
    "index",
    "level",
    "max",
    "min",
    "depth",
    "line",
    "step",
    "year",
    "month",
    "day",
    "hour",
    "minute",
    "second",
    "price",
    "sum",
    "value",
    "status",
    "pagina",
    "página",
    "limite",
    "límite",
    "cantidad",
    "prioridad",
    "precio",
    "nivel",
    "valor",
    "suma",
    "affected",
    "change",
    "rowcount",
];
const READING_VERBS: &[&str] = &[
    "get",
    "list",
    "read",
    "search",
    "find",
    "show",
    "fetch",
    "describe",
    "view",
    "lookup",
    "obtener",
    "listar",
    "leer",
    "buscar",
    "ver",
    "consultar",
    "mostrar",
];
const OTHER_VERBS: &[&str] = &[
    "create",
    "add",
    "new",
    "insert",
    "make",
    "update",
    "edit",
    "set",
    "delete",
    "remove",
    "close",
    "cancel",
    "open",
    "complete",
    "save",
    "created",
    "added",
    "updated",
    "deleted",
    "crear",
    "agregar",
    "nuevo",
    "nueva",
    "actualizar",
    "editar",
    "eliminar",
    "borrar",
    "cerrar",
    "cancelar",
    "guardar",
];
/// Words that say how a thing stands to another, or that only hold things.
const FILLERS: &[&str] = &[
    "parent",
    "child",
    "source",
    "target",
    "from",
    "to",
    "by",
    "of",
    "for",
    "de",
    "del",
    "other",
    "related",
    "result",
    "structured",
    "content",
    "text",
    "data",
    "item",
    "row",
    "entry",
    "entrie",
    "argument",
    "resource",
    "uri",
    "url",
    "tool",
    "call",
    "all",
];
/// Things that servers often number, so that "Ticket 41" is known for an id whatever the tool is called.
const NUMBERED_THINGS: &[&str] = &[
    "ticket",
    "issue",
    "order",
    "task",
    "booking",
    "reservation",
    "note",
    "job",
    "record",
    "case",
    "invoice",
    "pedido",
    "tarea",
    "reserva",
    "nota",
    "incidencia",
    "factura",
    "caso",
];

/// What a new record points at, and which was there before it.
const REFERENCES: &[&str] = &[
    "owner",
    "user",
    "member",
    "author",
    "assignee",
    "creator",
    "project",
    "account",
    "org",
    "organization",
    "team",
    "workspace",
    "tenant",
    "customer",
    "group",
    "category",
    "folder",
    "parent",
    "usuario",
    "dueño",
    "propietario",
    "autor",
    "proyecto",
    "cliente",
    "equipo",
    "grupo",
];
/// After one of these, a number is a count, as in "has 1 tag".
const COUNTING_WORDS: &[&str] = &["has", "have", "with", "of", "tiene", "con", "de", "hay"];

/// Where a value stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site<'a> {
    /// The name of its member, or for a word in prose its label.
    pub key: &'a str,
    /// The name of the member that holds the object around it.
    pub parent: &'a str,
    /// The tool, or else the method.
    pub subject: &'a str,
    pub prose: Option<Prose>,
}

/// How a word stands in a sentence. The word before it is its *label*.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Prose {
    /// After `#`.
    Numbered,
    /// After its label and a `:` or `=`, like a member.
    Field,
    /// After a `/`, as in a URI.
    Segment,
    /// Before another word, as a count is.
    BeforeWord,
    Other,
}

/// The words of a name, sorted by what they say.
#[derive(Clone, Debug, Default)]
pub struct Name {
    /// In lower case and in the singular.
    pub nouns: Vec<String>,
    pub is_id: bool,
    pub is_number: bool,
    pub is_cursor: bool,
    pub is_handle: bool,
    pub is_quantity: bool,
    pub is_reference: bool,
}

impl<'a> Site<'a> {
    pub fn of_member(place: &Place<'a>, subject: &'a str) -> Self {
        Self { key: place.name(), parent: place.parent_name(), subject, prose: None }
    }

    /// For the word at `span` in a text.
    pub fn of_word(text: &'a str, span: &Range<usize>, subject: &'a str) -> Self {
        // A label is short, and the text may be long.
        let before = text[text.floor_char_boundary(span.start.saturating_sub(100))..span.start]
            .trim_end_matches([' ', '"', '\'', '`', '*', '(', '[']);
        let head = before.trim_end_matches([' ', '"', '\'', '*', ':', '=', '#', '/', '.', 'º', '°']);
        let label = head.rsplit(|c: char| !c.is_alphabetic() && c != '_').next().unwrap_or_default();
        let follows_name = before.strip_suffix('/').is_some_and(|path| !path.ends_with(|c: char| c.is_ascii_digit()));
        if follows_name && words::is_digits(&text[span.clone()]) {
            return Self { key: "id", parent: label, subject, prose: Some(Prose::Segment) };
        }
        let after = text[span.end..].strip_prefix(' ').unwrap_or_default();
        let prose = match before.chars().next_back() {
            Some('#' | 'º' | '°') => Prose::Numbered,
            Some(':' | '=') if !label.is_empty() => Prose::Field,
            _ if after.starts_with(char::is_lowercase) => Prose::BeforeWord,
            _ => Prose::Other,
        };
        // In "user id 7", the word before the label says whose id it is.
        let rest = head[..head.len() - label.len()].strip_suffix(' ').unwrap_or_default();
        let parent = rest.rsplit(|c: char| !c.is_alphabetic()).next().filter(|word| is_numbered_thing(word));
        Self { key: label, parent: parent.unwrap_or_default(), subject, prose: Some(prose) }
    }

    /// As in "1 row" and "deleted 1 row", and not in "row 1 deleted".
    pub fn reads_as_count(&self) -> bool {
        let label = self.key.to_lowercase();
        let is_verb = label.ends_with("ed") || label.ends_with('ó') || label.ends_with("ron") || label == "found";
        self.prose == Some(Prose::BeforeWord) && (label.is_empty() || is_verb || COUNTING_WORDS.contains(&&*label))
    }
}

impl Name {
    pub fn of(name: &str) -> Self {
        let words = words_of(name);
        let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
        let ends_in_cursor = words.last().is_some_and(|last| last == "cursor" || last == "continuation");
        let kinds = Self {
            nouns: Vec::new(),
            is_id: has(ID_WORDS) || words.iter().any(|word| word.ends_with("rowid")),
            is_number: has(NUMBER_WORDS),
            is_cursor: ends_in_cursor || (has(PAGING_WORDS) && has(&["cursor", "token", "marker"])),
            is_handle: has(HANDLE_WORDS),
            is_quantity: has(QUANTITIES),
            is_reference: has(REFERENCES),
        };
        let others = [ID_WORDS, NUMBER_WORDS, READING_VERBS, OTHER_VERBS, FILLERS];
        let nouns = words
            .into_iter()
            .filter(|word| !others.iter().any(|list| list.contains(&word.as_str())) && !word.ends_with("rowid"));
        Self { nouns: nouns.collect(), ..kinds }
    }

    /// Whether it has nouns, and all of them are among these.
    pub fn is_one_of(&self, nouns: &[String]) -> bool {
        !self.nouns.is_empty() && self.nouns.iter().all(|noun| nouns.contains(noun))
    }

    pub fn shares(&self, nouns: &[String]) -> usize {
        self.nouns.iter().filter(|noun| nouns.contains(noun)).count()
    }
}

pub fn is_numbered_thing(word: &str) -> bool {
    NUMBERED_THINGS.iter().any(|thing| thing.eq_ignore_ascii_case(word))
}

/// Whether a tool's name has a verb of reading, and none of changing.
pub fn says_it_reads(tool: &str) -> bool {
    let words = words_of(tool);
    let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
    has(READING_VERBS) && !has(OTHER_VERBS) && words.last().is_none_or(|last| last != "list" || words.len() == 1)
}

/// `ticketIDs` is "ticket" and "id".
pub fn words_of(name: &str) -> Vec<String> {
    // No real name is longer, and a text in the place of one may be very long.
    let name = &name[..name.floor_char_boundary(200)];
    let (mut spaced, mut was_small) = (String::new(), false);
    for c in name.chars() {
        if c.is_uppercase() && was_small {
            spaced.push(' ');
        }
        was_small = c.is_lowercase();
        spaced.extend(c.to_lowercase());
    }
    let words = spaced.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    words.map(|word| singular(word).to_owned()).collect()
}

fn singular(word: &str) -> &str {
    let is_singular = word.len() < 3 || word.ends_with("ss") || word.ends_with("us");
    if is_singular { word } else { word.strip_suffix('s').unwrap_or(word) }
}
