//! Tells a tool's success from its refusal, and its refusal from an exception that it did not handle.
//!
//! The protocol does not keep these apart. SDKs turn whatever a tool throws into `isError` or error -32603, and
//! authors throw on purpose to refuse. So the words decide.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;

use super::outcome::{Outcome, is_rate_limit};
use crate::jsonrpc::{Code, ErrorObject};

const MOST_WORDS_OF_A_REMARK: usize = 50;

/// What a language's runtime says of a fault in the program. No author refuses in these words.
const RUNTIME_FAULTS: &[&str] = &[
    // Stack traces of Python, JavaScript, Java, C#, Go and Rust.
    r"Traceback \(most recent call last\)",
    r"(?m)^\s+at .*[^\d:\s]:\d+:\d+\)?\s*$",
    r"(?m)^\s+at [\w$./<>]+\(\w+\.(java|kt|scala):\d+\)",
    r"(?m)^\s+at .+ in .+:line \d+",
    r"goroutine \d+ \[running\]",
    r"panicked (at|with message)",
    // JavaScript.
    r"Cannot (read|set) propert(y|ies) .*of (undefined|null)",
    r"Cannot destructure property|Cannot convert undefined or null to object|Cannot use 'in' operator",
    r"(?m)[\w$)\]] is not (a function|a constructor|iterable)( or its return value| \(cannot read|$)",
    r"(undefined|null) is not an object|ReferenceError: |Cannot access '[\w$]+' before initialization",
    r"Maximum call stack size exceeded|Invalid (array|string) length|Invalid time value|Invalid count value",
    r"Assignment to constant variable|Reduce of empty array|Converting circular structure|serialize a BigInt",
    r#"The "\w+" argument must be of type .*Received (undefined|null)"#,
    // Python.
    r"'\w+' object (has no attribute|is not (subscriptable|iterable|callable)|cannot be interpreted as)",
    r"'\w+' object does not support item|(module|type object) '[\w.]+' has no attribute",
    r"object of type '\w+' has no len|argument of type '\w+' is not iterable|cannot unpack non-iterable",
    r"(list|tuple|string|list assignment|pop) index out of range|pop from (an )?empty|indices must be integers",
    r"unsupported operand type|not supported between instances of|can only concatenate|unhashable type",
    r"(not enough|too many) values to unpack|name '\w+' is not defined|cannot access local variable",
    r"referenced before assignment|maximum recursion depth exceeded|changed size during iteration",
    r"\(\) (got an unexpected keyword argument|missing \d+ required|takes \d+ positional)",
    r"\(\) (arg is an empty sequence|iterable argument is empty)|Object of type \w+ is not JSON serializable",
    r"offset-naive and offset-aware|not '?NoneType|can't multiply sequence by|bad operand type for",
    r"sequence item \d+: expected|unsupported format string passed to|a bytes-like object is required",
    // Go.
    r"runtime error: (invalid memory address|index out of range|slice bounds|integer divide|makeslice)",
    r"interface conversion: |assignment to entry in nil map",
    // Java and C#.
    r"(NullPointer|IndexOutOfBounds|ClassCast|NullReference|IndexOutOfRange|InvalidCast)Exception",
    r#"Cannot invoke ".+" because|Index -?\d+ out of bounds for length|cannot be cast to class"#,
    r"Object reference not set to an instance|Index was outside the bounds of the array",
    // Rust.
    r"called `(Option|Result)::unwrap\(\)`|index out of bounds: the len is|attempt to \w+ with overflow",
    r"is not a char boundary",
];

/// What Python's library says of a value. It sounds like a refusal, and an author may pass it on as one. Under
/// error -32603 nobody has caught it.
const LIBRARY_FAULTS: &[&str] = &[
    r"codec can't (en|de)code|invalid literal for|could not convert string to|cannot convert float",
    r"day is out of range for month|must be in range \d+\.\.\d+|year -?\d+ is out of range|date value out of range",
    r"(year|month|hour|minute|second) must be in \d+\.\.\d+|Invalid isoformat string|does not match format",
    r"^substring not found$|is not in list$|x not in list|^empty (separator|range)|arg \d must not be zero",
    r"(unterminated \w+( set)?|nothing to repeat|unbalanced parenthesis|bad escape.*|multiple repeat) at position",
    r"int too large to convert|too large to convert to|Numerical result out of range|requires at least \w+ data point",
    r"at position \d+( \(line \d+, column \d+\))?$|^'[^']*'$|^\[<class '|^Invalid base64-encoded|^'No time zone found",
    r"^(Unknown format code|Invalid format specifier|unsupported format character|Replacement index \d)",
    r"^(expected '\}' before end|cannot switch from|not (all|enough) arguments (converted|for format))",
    r"^\w+\(\) (arg not in range|expected a character|argument must be|not defined for)|^bytes? must be in range",
    r"^(Cannot choose from an empty|no median for empty|slice step cannot be|can't convert negative|Exceeds the limit \()",
    r"cannot be raised to a negative|^must be (real number|str|int), not \w+$|^invalid width|^expected a (nonnegative|positive) input",
    r"^(float |integer )?(division|modulo).* by zero$|^math (domain|range) error$|^[A-Z ]+ constraint failed",
    r"^Expecting .*: line \d+ column \d+|^Incorrect padding|^expected (string or bytes|str, bytes)",
];

/// The words with which a server blames the request, or the state in which the request found things.
const REFUSALS: &[&str] = &[
    r"\b(not|n't be|never) (\w+ )?(found|exists?|allowed|permitted|supported|valid|available|recogni[sz]ed)\b",
    r"\bnot (\w+ )?(set|configured|enabled|initiali[sz]ed|connected|authenticated|authori[sz]ed|implemented)\b",
    r"\b(is|are|was|has|have|does|do|did|may)( not|n't)\b|\bnot (a|an|in)\b|\bno \w+|\b(cannot|can't|could not)\b",
    r"\b(invalid|unknown|unsupported|unrecogni[sz]ed|illegal|malformed|incorrect|wrong|bad|ambiguous)",
    r"\b(must|should|needs?|requires?|required|expect(s|ed)|missing|only|please|provide|specify|at (least|most))\b",
    r"\b(already|duplicate|conflicts?|denied|forbidden|unauthori[sz]ed|refus(ed|ing)|rejected|locked|read-?only)\b",
    r"\b(empty|blank|exceeds?|exceeded|outside|out of range|too[ _]\w+|validation|syntax error|unable to)\b",
    r"\b(insufficient|not enough|unavailable|expired|closed|out of stock|overlaps?)\b",
    r"\b(ya|debes?|deben|faltan?|solo|ning[uú]n[ao]?|fuera de|vac[ií][ao]s?)\b",
    r"\b(obligatori|requerid|inv[aá]lid|inexistente|desconocid|insuficiente|duplicad|demasiad)",
    r"\b(ENOENT|EEXIST|EISDIR|ENOTDIR|ENOTEMPTY|ENAMETOOLONG|EACCES|EPERM)\b|-32602",
];

/// A longer text is data, and would take many times its size once parsed.
const LONGEST_JSON_ERROR: usize = 64 << 10;

/// The words with which a server says that a thing is not there.
pub const MISSING: &str = r"does(n't| not) exist|not[ _]found|no such|ENOENT|no existe|no (se )?encontr";

static RUNTIME_FAULT: LazyLock<Regex> = LazyLock::new(|| any_of("", RUNTIME_FAULTS));
static LIBRARY_FAULT: LazyLock<Regex> = LazyLock::new(|| any_of("", LIBRARY_FAULTS));
/// A missing key, and the two ways to tell of a division by zero that no author would write.
static BARE_FAULT: LazyLock<Regex> =
    LazyLock::new(|| any_of("", &["^('[^']*'|float division by zero|integer .*modulo by zero)$"]));
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| any_of("(?i)", REFUSALS));
static TOLD_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    let openings = [
        r"^\W*(\w+ )?(error|exception)( [\w-]+)?\**:",
        r"^\W*(error (\w+ing|in|while|during)|an error occurred|failed to|failed:|unable to|could not|cannot|invalid)\b",
        r"^\s*❌",
        r"^(#.*\s+)?#+ (\w+ )?error *\n",
    ];
    any_of("(?i)", &openings)
});

static TOLD_REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let others = "already exists|is required|must (be|provide|specify)|cannot be (empty|blank)|out of range|not (allowed|supported|valid)|access denied";
    any_of("(?i)", &[&format!(r"\b({MISSING}|{others})")])
});

/// Whether a response to a call of `tool` tells of an exception that the tool did not handle.
pub fn is_internal_error(tool: &str, response: &Value) -> bool {
    match Outcome::of_response(response) {
        Outcome::Success | Outcome::InputRequired => false,
        Outcome::ToolError => is_exception(tool, &words(response)),
        Outcome::Error => {
            let error = ErrorObject::lenient(&response["error"]);
            // Some servers keep the standard message, and give the reason beside it.
            let details = error.data.as_ref().map(texts_in).unwrap_or_default();
            let says = |wording: &Regex| wording.is_match(&error.message) || wording.is_match(&details);
            match error.code {
                Code::INVALID_PARAMS => false,
                _ if is_exception(tool, &error.message) || says(&RUNTIME_FAULT) => true,
                // An error with no code is read as -32603, which the server has not said.
                _ if response["error"]["code"].is_null() => false,
                Code::INTERNAL_ERROR => says(&LIBRARY_FAULT) || !(says(&REFUSAL) || is_rate_limit(&response["error"])),
                _ => false,
            }
        }
    }
}

/// Why the server's SDK put an error in place of a result that breaks the tool's `outputSchema`, if it did.
pub fn rejected_output(response: &Value) -> Option<String> {
    let text = Outcome::of_response(response).is_failure().then(|| words(response))?;
    let told = text.strip_prefix("MCP error -32602: ").unwrap_or(&text);
    told.strip_prefix("Output validation error: ").map(str::to_owned)
}

/// Whether a tool compiled an argument as a regular expression, though nothing in its definition says that it takes one.
pub fn misread_as_regex(definition: &Value, response: &Value) -> bool {
    static SYNTAX_FAULT: LazyLock<Regex> = LazyLock::new(|| {
        let of_python =
            r"(unterminated \w+( set)?|nothing to repeat|unbalanced parenthesis|multiple repeat) at position \d+$";
        any_of("", &[r"^(\w*Error: )?Invalid regular expression: /", of_python])
    });
    static TAKES_ONE: LazyLock<Regex> =
        LazyLock::new(|| any_of("(?i)", &["regex|regular.expr|expresi[oó]n(es)? regular|pattern|patr[oó]n|grep"]));
    Outcome::of_response(response).is_failure()
        && SYNTAX_FAULT.is_match(&words(response))
        && !TAKES_ONE.is_match(&definition.to_string())
}

/// Whether the tool did its work. Many tools tell of a failure in their text, and leave `isError` out.
pub fn has_succeeded(response: &Value) -> bool {
    if !response["result"].is_object() || Outcome::of_response(response) != Outcome::Success {
        return false;
    }
    let text = words(response);
    let json = if text.len() <= LONGEST_JSON_ERROR { serde_json::from_str(&text).ok() } else { None };
    let is_told = match json {
        Some(Value::String(text)) => tells_error(&text),
        Some(value) => holds_error(&value),
        None => tells_error(&text),
    };
    !is_told && !holds_error(&response["result"]["structuredContent"])
}

/// The error's message, or the text of the result.
pub fn words(response: &Value) -> String {
    if !response["error"].is_null() {
        return ErrorObject::lenient(&response["error"]).message;
    }
    let blocks = response["result"]["content"].as_array().into_iter().flatten();
    blocks.filter_map(|block| block["text"].as_str()).join("\n")
}

fn is_exception(tool: &str, text: &str) -> bool {
    let text = text.trim();
    // The Python SDK, FastMCP and the C# SDK say this much, and no more, when they hide an exception.
    let masks = [
        format!("Error executing tool {tool}"),
        format!("Error calling tool '{tool}'"),
        format!("An error occurred invoking '{tool}'."),
    ];
    let reason = |mask: &str| text.strip_prefix(mask)?.strip_prefix(": ");
    // FastMCP puts its words only before an exception that is not its `ToolError`. The Python SDK puts them before both.
    let is_uncaught = reason(&masks[1]).is_some_and(|reason| LIBRARY_FAULT.is_match(reason))
        || reason(&masks[0]).is_some_and(|reason| BARE_FAULT.is_match(reason));
    masks.iter().any(|mask| mask == text) || is_uncaught || RUNTIME_FAULT.is_match(text)
}

fn tells_error(text: &str) -> bool {
    // More than one short line may be the data that was asked for.
    let is_one_remark = text.split_whitespace().nth(MOST_WORDS_OF_A_REMARK).is_none() && !text.trim().contains('\n');
    TOLD_ERROR.is_match(text) || (is_one_remark && TOLD_REFUSAL.is_match(text))
}

fn holds_error(value: &Value) -> bool {
    let has_error = match &value["error"] {
        Value::String(message) => !message.is_empty(),
        Value::Object(members) => !members.is_empty(),
        other => *other == true,
    };
    let is_in_words = ["message", "result"].iter().any(|name| value[name].as_str().is_some_and(tells_error));
    let has_bad_status =
        value["status"].as_str().is_some_and(|status| status == "error" || status.ends_with("not_found"));
    has_error || value["success"] == false || value["ok"] == false || has_bad_status || is_in_words
}

/// A string, or the strings that are an object's members.
fn texts_in(data: &Value) -> String {
    match data {
        Value::Object(members) => members.values().filter_map(Value::as_str).join("\n"),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

fn any_of(flags: &str, patterns: &[&str]) -> Regex {
    let choices = patterns.iter().map(|pattern| format!("(?:{pattern})")).join("|");
    // With ASCII's word boundaries the fast engine can read any text.
    Regex::new(&format!("{flags}{}", choices.replace(r"\b", r"(?-u:\b)"))).expect("the patterns are valid")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn result(text: &str, is_error: bool) -> Value {
        json!({"result": {"content": [{"type": "text", "text": text}], "isError": is_error}})
    }

    fn error(code: i64, message: &str) -> Value {
        json!({"error": {"code": code, "message": message}})
    }

    #[test]
    fn an_exception_counts_in_either_form() {
        for text in [
            "Error executing tool add",
            "Error calling tool 'add'",
            "Error calling tool 'add': day is out of range for month",
            "Error executing tool add: 'postcode'",
            "Error executing tool add: 'NoneType' object has no attribute 'lower'",
            "Error: Cannot read properties of undefined (reading 'id')",
            "tags.map is not a function",
            "list index out of range",
            "Traceback (most recent call last):\n  File \"a.py\", line 1",
            "Error: boom\n    at add (file:///srv/index.js:10:5)",
            "runtime error: invalid memory address or nil pointer dereference",
            "java.lang.NullPointerException",
            "Object reference not set to an instance of an object.",
            "called `Option::unwrap()` on a `None` value",
        ] {
            assert!(is_internal_error("add", &result(text, true)), "{text}");
            assert!(is_internal_error("add", &error(-32603, text)), "{text}");
            assert!(!is_internal_error("add", &result(text, false)), "{text}");
        }
    }

    #[test]
    fn other_words_count_only_under_the_code_for_an_internal_error() {
        for text in [
            "Internal error",
            "'bk_12'",
            "division by zero",
            "'latin-1' codec can't encode character '\\u672c' in position 0: ordinal not in range(256)",
            "invalid literal for int() with base 10: 'a'",
            "day is out of range for month",
            "'missing'",
            "bad character range z-a at position 1",
            "Cannot choose from an empty sequence",
        ] {
            assert!(is_internal_error("add", &error(-32603, text)), "{text}");
            assert!(!is_internal_error("add", &error(-32602, text)), "{text}");
            assert!(!is_internal_error("add", &result(text, true)), "{text}");
        }
    }

    #[test]
    fn an_sdks_check_of_the_output_is_told_from_its_check_of_the_input() {
        let told = "Output validation error: Tool a has an output schema but no structured content was provided";
        for response in [result(told, true), result(&format!("MCP error -32602: {told}"), true), error(-32602, told)] {
            assert!(rejected_output(&response).unwrap().starts_with("Tool a has"), "{response}");
        }
        assert_eq!(rejected_output(&result(told, false)), None);
        assert_eq!(rejected_output(&result("Input validation error: a is required", true)), None);
    }

    #[test]
    fn a_bad_regular_expression_is_a_refusal_only_from_a_tool_that_takes_one() {
        let (search, grep) = (json!({"description": "Find by name"}), json!({"description": "Find by a RegExp"}));
        for text in [
            "Invalid regular expression: /c++/i: Nothing to repeat",
            "Error executing tool a: nothing to repeat at position 0",
        ] {
            assert!(misread_as_regex(&search, &result(text, true)), "{text}");
            assert!(!misread_as_regex(&grep, &result(text, true)) && !misread_as_regex(&search, &result(text, false)));
        }
        assert!(!misread_as_regex(&search, &result("Invalid regular expression in `query`", true)));
    }

    #[test]
    fn a_refusal_never_counts() {
        for text in [
            "Error executing tool add: no such book: 'x'",
            "Task 7 not found",
            "Error calling tool 'add': no such book",
            "El nombre es obligatorio",
            "Cliente inexistente",
            "Insufficient stock",
            "Invalid arguments: title is required",
            r#"[{"code": "too_small", "minimum": 1, "path": ["title"]}]"#,
            "Only SELECT queries are allowed",
            "ENOENT: no such file or directory, open 'a'",
            "A list of that name already exists",
            "`x` is not a function that this calculator has",
            "The room is not free\n  at 2031-01-01T10:00:00",
            "Rate limit reached",
        ] {
            assert!(!is_internal_error("add", &result(text, true)), "{text}");
            assert!(!is_internal_error("add", &error(-32603, text)), "{text}");
        }
        let beside = json!({"error": {"code": -32603, "message": "Internal error", "data": "unknown room"}});
        assert!(!is_internal_error("add", &beside));
    }

    #[test]
    fn a_result_that_tells_of_an_error_is_no_success() {
        for text in [
            "Error: no such file",
            "Database error: locked",
            "Error reading the sheet",
            "Failed to add the row",
            "# Update\n\n## System Error\n\nThe task is gone.",
            "Document a.docx does not exist",
            r#"{"valid": false, "message": "Sheet 'b' not found"}"#,
            r#"{"success": false}"#,
            r#"{"error": "no such file"}"#,
        ] {
            assert!(!has_succeeded(&result(text, false)), "{text}");
        }
        for text in [
            "",
            "Errors: 0",
            "No rooms found",
            "# Notes\nThe key is required",
            "Saved. Error: none",
            r#"{"error": null, "rows": []}"#,
            "[]",
        ] {
            assert!(has_succeeded(&result(text, false)), "{text}");
        }
        assert!(!has_succeeded(&result("fine", true)) && !has_succeeded(&error(1, "no")) && !has_succeeded(&json!({})));
    }
}
