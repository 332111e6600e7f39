//! Values that tools often mishandle. They are awkward data, and no exploits.

use serde_json::{Value, json};

use super::bounds::{NumberBounds, TextBounds, number};
use super::form::{Form, Shape, Slot};
use super::kind::Role;
use super::pattern::Filling;
use super::recipe::Source;
use super::reserved;
use super::words::has_any;

/// Text that breaks careless quoting, encoding and line framing.
pub const AWKWARD_TEXT: &str = "Año \"1\" 50% 日本 😀\u{2028}\nfin";

const TEXTS: [&str; 15] = [
    "",
    "Año 日本 😀",
    " ",
    "(a[*+?\\",
    "it's \"1\" & <b> 50%",
    "a",
    "a\nb\tc\u{2028}d",
    "0",
    " Ab  Cd ",
    "{a} {} %s $b",
    "a,b;c:d/e=f|g.h",
    "constructor",
    "-1.5",
    "ßİe\u{301}\u{200b}ש٣",
    "a\0b",
];
/// Put after a new file's name.
const FILE_NAMES: [&str; 5] = [" año 日本 😀", "/a/b", "'(a[1 & %", ".A.", "\0"];
const LONG_TEXT: usize = 5000;
const LONG_LIST: usize = 40;

pub const WAITS: [&str; 11] =
    ["duration", "delay", "sleep", "wait", "timeout", "second", "sec", "ms", "millisecond", "interval", "step"];
/// A server may make this many of something, in memory or on disk.
const AMOUNTS: [&str; 17] = [
    "count",
    "size",
    "length",
    "row",
    "col",
    "column",
    "width",
    "height",
    "n",
    "num",
    "time",
    "repeat",
    "depth",
    "iteration",
    "byte",
    "amount",
    "quantity",
];
const GREAT_AMOUNT: f64 = 1000.0;

/// Sources of values that the schema allows, the most telling first. `usual` is the source that has worked.
pub fn allowed(form: &Form, slot: &Slot, usual: Option<&Source>) -> Vec<Source> {
    let mut sources = match &slot.shape {
        Shape::Options(options) => options.iter().cloned().map(Source::Given).collect(),
        Shape::Union(branches) => (0..branches.len()).map(Source::Branch).collect(),
        Shape::Object(_) => Vec::new(),
        Shape::List { length, .. } => {
            let long = if *length.end() <= 5 * LONG_LIST { *length.end() } else { LONG_LIST };
            vec![Source::Items(0), Source::Twice, Source::Items(3), Source::Items(long), Source::Items(2)]
        }
        Shape::Number(bounds) => given(slot, numbers(slot, bounds)),
        Shape::Text(_) | Shape::Anything(_) if slot.kind.role == Role::Address => {
            given(slot, slot.kind.awkward.iter().chain(&["", " "]).map(|text| json!(text)))
        }
        Shape::Text(_) | Shape::Anything(_) if form.must_guard(slot) => new_names(form, slot, usual),
        Shape::Text(bounds) => given(slot, texts(slot, bounds)),
        Shape::Anything(bounds) => {
            let others = [json!(0), json!([]), json!({}), json!(true), json!(-1.5), json!([[1, "a"]])];
            given(slot, others.into_iter().chain(texts(slot, bounds)))
        }
    };
    if slot.is_nullable {
        sources.insert(0, Source::Given(Value::Null));
    }
    if slot.is_optional {
        sources.splice(0..0, [Source::Present, Source::LeftOut]);
    }
    sources.retain(|source| Some(source) != usual);
    sources
}

/// Values that the schema forbids.
pub fn forbidden(form: &Form, slot: &Slot) -> Vec<Value> {
    let wrong_type = json!({"not": "this"});
    let mut values = match &slot.shape {
        Shape::Text(bounds) if !form.must_guard(slot) => {
            let lengths = [bounds.length.start().checked_sub(1), bounds.length.end().checked_add(1)];
            let lengths = lengths.into_iter().flatten().filter(|length| *length <= LONG_TEXT);
            [wrong_type, "?".into()].into_iter().chain(lengths.map(|length| "a".repeat(length).into())).collect()
        }
        Shape::Number(bounds) => {
            let beyond = [bounds.low.map(|low| low - 1.0), bounds.high.map(|high| high + 1.0)];
            beyond.into_iter().flatten().map(number).chain([wrong_type]).collect()
        }
        Shape::Options(options) if options[0].is_string() => vec!["none of these".into()],
        Shape::Object(_) | Shape::List { .. } => vec![7.into()],
        _ => vec![wrong_type],
    };
    values.retain(|value| !slot.allows(value));
    values
}

/// Whether a tool may rightly take long over this value.
pub fn is_much(slot: &Slot, value: &Value) -> bool {
    let (Shape::Number(bounds), Some(size)) = (&slot.shape, value.as_f64()) else { return false };
    (has_any(&slot.words, &WAITS) && size > 1.0) || (bounds.high.is_none() && size.abs() >= GREAT_AMOUNT)
}

/// Whether it is the tool's own default that asks for a lot.
pub fn is_much_by_default(slot: &Slot) -> bool {
    slot.offered.last().is_some_and(|default| has_any(&slot.words, &WAITS) && is_much(slot, default))
}

fn given(slot: &Slot, values: impl IntoIterator<Item = Value>) -> Vec<Source> {
    let mut sources = Vec::new();
    for source in values.into_iter().filter(|value| slot.allows(value)).map(Source::Given) {
        if !sources.contains(&source) {
            sources.push(source);
        }
    }
    sources
}

fn numbers(slot: &Slot, bounds: &NumberBounds) -> Vec<Value> {
    let mut wanted = vec![0.0];
    wanted.extend(bounds.high.into_iter().chain(bounds.low).chain([-1.0]));
    if !bounds.is_whole {
        wanted.extend([0.5, 0.1 + 0.2, 1e-9]);
    }
    let inside = [bounds.high.map(|high| high - 1.0), bounds.low.map(|low| low + 1.0)];
    wanted.extend(inside.into_iter().flatten().chain([1.0, 2.0, 7.0, 100.0]));
    if !has_any(&slot.words, &WAITS) {
        wanted.push(GREAT_AMOUNT);
        if !has_any(&slot.words, &AMOUNTS) {
            wanted.extend([2_f64.powi(31), -2_f64.powi(31), 2_f64.powi(53)]);
            wanted.extend((!bounds.is_whole).then_some(1e308));
        }
    }
    // Generators write the largest integer of their language where the author gave no bound.
    let is_made = has_any(&slot.words, &AMOUNTS) || has_any(&slot.words, &WAITS);
    wanted.into_iter().filter(|size| !is_made || size.abs() <= 1e6).map(number).collect()
}

fn texts(slot: &Slot, bounds: &TextBounds) -> Vec<Value> {
    let mut texts: Vec<String> = slot.kind.awkward.iter().map(|text| (*text).to_owned()).collect();
    if let Some(pattern) = &bounds.pattern {
        let fillings = [Filling::Lowest, Filling::Highest, Filling::Random(1), Filling::Random(2), Filling::Random(3)];
        texts.extend(fillings.map(|filling| reserved::redirected(&pattern.sample(filling))));
    }
    let longest = if *bounds.length.end() <= 2 * LONG_TEXT { *bounds.length.end() } else { LONG_TEXT };
    // Where a format is declared, few of the others would get past the first check.
    let count = if bounds.has_format { 2 } else { TEXTS.len() };
    for (index, text) in TEXTS.iter().take(count).enumerate() {
        texts.push(if text.is_empty() { String::new() } else { bounds.resized(text) });
        if index == 3 {
            texts.push("a".repeat(longest));
        }
    }
    texts.push("añ 日 ".chars().cycle().take(longest).collect());
    texts.extend(slot.hints().iter().cloned());
    texts.into_iter().map(Value::from).collect()
}

/// Even when awkward, a secret or a path that is written to has to be one that the run made up.
fn new_names(form: &Form, slot: &Slot, usual: Option<&Source>) -> Vec<Source> {
    let template = match usual {
        Some(Source::Template(template)) if template.contains("{n}") => template,
        _ => "{n}",
    };
    let long = "a".repeat(300);
    let endings = FILE_NAMES.into_iter().chain([&*long, ""]);
    let mut sources: Vec<_> =
        endings.map(|end| Source::Template(template.replace("{n}", &format!("{{n}}{end}")))).collect();
    if !form.may_delete && slot.offered.is_empty() {
        sources.push(Source::Given("".into()));
    }
    sources
}
