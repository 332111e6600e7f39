//! Resources, prompts, arguments from files, usage, saved content and hints.

use std::io::Cursor;

use serde_json::{Value, json};

use crate::gateway::mock::{self, Reply};
use crate::support::{Lab, Ran, run};

/// The bytes 0, 255 and 27, and the bytes `RIFF`.
const PICTURE: &str = "AP8b";
const SOUND: &str = "UklG\nRg";

fn tools() -> Value {
    let filter = json!({"type": "object", "required": ["field"], "properties": {
        "field": {"enum": ["title", "year"], "description": "What to compare.\u{1b}[2J"},
        "any_of": {"type": "array", "items": {"$ref": "#/$defs/filter"}},
    }});
    let find = json!({"type": "object", "required": ["text", "filter"], "$defs": {"filter": filter}, "properties": {
        "text": {"type": "string", "description": "Words to look for.", "examples": ["it's here"]},
        "limit": {"type": "integer", "default": 10, "minimum": 1},
        "tags": {"type": "array", "items": {"enum": ["new", "old"]}},
        "filter": {"anyOf": [{"$ref": "#/$defs/filter"}, {"type": "null"}]},
    }});
    json!([
        {"name": "find", "description": "Finds books.", "inputSchema": find, "annotations": {"readOnlyHint": true}},
        {"name": "give", "inputSchema": {"properties": {"content": {"type": "array"}}, "additionalProperties": false}},
    ])
}

/// `find` and the prompt `review` repeat their arguments, and `give` returns its `content`.
fn answer(method: &str, params: &Value) -> Result<Value, i64> {
    let (arguments, uri) = (&params["arguments"], params["uri"].as_str().unwrap_or_default());
    let text = json!({"type": "text", "text": arguments.to_string()});
    Ok(match method {
        "initialize" => json!({"protocolVersion": "2025-11-25", "serverInfo": {"name": "books", "version": "1"},
                               "capabilities": {"tools": {}, "prompts": {}, "resources": {}}}),
        "tools/list" => json!({"tools": tools()}),
        "tools/call" if params["name"] == "give" => json!({"content": arguments["content"]}),
        "tools/call" => json!({"content": [text], "isError": arguments["text"].is_null()}),
        "prompts/list" => json!({"prompts": [{"name": "review", "description": "Asks for a review.",
                                 "arguments": [{"name": "title", "required": true}, {"name": "tone"}]}]}),
        "prompts/get" if arguments["title"].is_null() => return Err(-32602),
        "prompts/get" => json!({"messages": [{"role": "user", "content": text},
                                {"role": "assistant", "content": {"type": "image", "data": PICTURE}}]}),
        "resources/list" if params["cursor"].is_null() => {
            json!({"resources": [{"uri": "books://shop/hours", "name": "hours"}], "nextCursor": "2"})
        }
        "resources/list" => {
            json!({"resources": [{"uri": "books://shop/logo", "name": "logo", "mimeType": "image/png"}]})
        }
        "resources/templates/list" => {
            json!({"resourceTemplates": [{"uriTemplate": "books://book/{title}", "name": "book"}]})
        }
        "resources/read" if uri == "books://shop/hours" => json!({"contents": [{"uri": uri, "text": "9 to 5\r\n"}]}),
        "resources/read" if uri == "books://shop/logo" => {
            json!({"contents": [{"uri": "../../logo.sh", "blob": PICTURE}]})
        }
        "resources/read" if uri.starts_with("books://book/") => json!({"contents": [{"uri": uri, "text": uri}]}),
        "resources/read" => return Err(-32002),
        _ => return Err(-32601),
    })
}

struct Books {
    lab: Lab,
    url: String,
}

impl Books {
    fn start() -> Self {
        let url = mock::start(|request| {
            let message = request.message();
            let (member, value) = match answer(message["method"].as_str().unwrap_or_default(), &message["params"]) {
                _ if message.get("id").is_none() => return Reply::new(202),
                Ok(result) => ("result", result),
                Err(code) => ("error", json!({"code": code, "message": "No"})),
            };
            let response = json!({"jsonrpc": "2.0", "id": message["id"], member: value});
            Reply::of("application/json", Cursor::new(response.to_string()))
        });
        Self { lab: Lab::new(), url }
    }

    fn call(&self, words: &str) -> Ran {
        self.call_with_input(words, "")
    }

    fn call_with_input(&self, words: &str, input: impl Into<Vec<u8>>) -> Ran {
        let words: Vec<_> = ["call", &self.url].into_iter().chain(words.split(' ')).collect();
        run(self.lab.command(&words), input)
    }

    fn give(&self, content: Value, save: &str) -> Ran {
        self.call_with_input(&format!("give --arguments - --save {save}"), json!({"content": content}).to_string())
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.lab.path(name)).unwrap()
    }
}

#[test]
fn resources_are_listed_and_read() {
    let books = Books::start();
    books.call("--resources").exits(0).prints("2 resources, 1 template").prints("books://shop/logo  logo, image/png");
    assert_eq!(books.call("--templates --format=json").exits(0).json()["resourceTemplates"][0]["name"], "book");
    assert_eq!(books.call("--resource books://shop/hours").exits(0).stdout.trim_end(), "9 to 5");
    books.call("--resource books://shop/logo").exits(0).prints("[binary, 3 bytes; --save");
    books.call("--resource books://book/{title}{?page} title=a/ñ").exits(0).prints("books://book/a%2F%C3%B1\n");
    books.call("--resource books://book/{title}").exits(2).says("add title=");
    books.call("--resource books://book/{title} titel=a").exits(2).says("did you mean `title`?");
}

#[test]
fn prompts_are_listed_and_got() {
    let books = Books::start();
    books.call("--prompts").exits(0).prints("review title=string [tone=string]");
    books.call("--prompt review title=1984").exits(0).prints("[user]\n{\"title\":\"1984\"}\n\n[assistant]\n[binary");
    books.call("--prompt review").exits(1).says("\"title\" is a required").says("--usage");
    books.call("--prompt review --usage").exits(0).prints("title  string, required").prints("--prompt review title=");
}

#[test]
fn a_typo_gets_the_nearest_name() {
    let books = Books::start();
    for (words, status, hint) in [
        ("fnid", 2, "did you mean `find`?"),
        ("review", 2, "write --prompt review"),
        ("resources/list", 2, "write --method resources/list"),
        ("find text=a limt=1", 0, "did you mean `limit`?"),
        (r#"give --arguments {"contnet":[]}"#, 2, "did you mean `content`?"),
        ("--prompt reveiw", 2, "did you mean `review`?"),
        ("--prompt review titel=a", 2, "did you mean `title`?"),
        ("--resource books://shop/huors", 1, "did you mean `books://shop/hours`?"),
        ("--resource logo", 1, "did you mean `books://shop/logo`?"),
        ("--resource books://boko/Emma", 1, "did you mean `books://book/{title}`?"),
        ("--resource books://shop/staff-rota", 1, "--resources lists"),
        ("--method tool/list", 1, "did you mean `tools/list`?"),
        ("--method notifications/canceled", 0, "did you mean `notifications/cancelled`?"),
    ] {
        books.call(words).exits(status).says(hint);
    }
    assert!(!books.call("--method ping").exits(1).stderr.contains("did you mean"));
}

#[test]
fn a_notification_is_sent_without_an_id() {
    let books = Books::start();
    books.call("--method notifications/progress progress:=1 --transcript a.log").exits(0);
    let sent = books.lab.read_lines("a.log").into_iter().find(|line| line["method"] == "notifications/progress");
    assert_eq!(
        sent.unwrap()["message"],
        json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": {"progress": 1}})
    );
}

#[test]
fn arguments_come_from_a_file_or_stdin_however_they_were_saved() {
    let books = Books::start();
    let forms = |text: &str| {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        [text.into(), marked.encode_utf16().flat_map(u16::to_le_bytes).collect(), marked.into_bytes()]
    };
    for (json, text) in forms("{\"text\": \"año\",\n\"limit\": 1}\n").into_iter().zip(forms("one\naño\n")) {
        books.lab.write("a.json", &json);
        books.lab.write("a.txt", &text);
        for ran in
            [books.call("find --arguments a.json limit=2"), books.call_with_input("find limit=2 --arguments -", json)]
        {
            assert_eq!(ran.exits(0).json(), json!({"text": "año", "limit": 2}));
        }
        for ran in [books.call("find --from-file text=a.txt"), books.call_with_input("find --from-file text=-", text)] {
            assert_eq!(ran.exits(0).json(), json!({"text": "one\naño\n"}));
        }
    }
    assert_eq!(books.call("find text=@a.txt").exits(0).json(), json!({"text": "@a.txt"}));
}

#[test]
fn a_wrong_use_is_named_before_anything_is_sent() {
    let books = Books::start();
    books.lab.write("a.json", "{}");
    for (words, input, cause) in [
        ("find --arguments -", &b"[1]"[..], "holds a JSON array"),
        ("find --arguments -", b"{\n\"a\"", "line 2"),
        ("find --arguments -", b"", "standard input is empty"),
        ("find --arguments -", b"\xe9", "not UTF-8"),
        ("find --arguments none.json", b"", "none.json could not be read"),
        ("find --arguments - --from-file text=-", b"", "only once"),
        ("find --from-file text", b"", "takes key=FILE"),
        ("find --arguments a.json --out a.json", b"", "which this command reads"),
        ("find --from-file text=a.json --save a.json", b"", "which this command reads"),
        ("--usage", b"", "name of a tool"),
        ("--save a.png", b"", "go with a tool"),
        ("--prompts review", b"", "--prompt NAME"),
        ("--prompt a --resource b", b"", "cannot be used with"),
    ] {
        books.call_with_input(&format!("{words} --transcript a.log"), input).exits(2).says(cause);
        assert!(!books.lab.path("a.log").exists(), "{words}");
    }
}

#[test]
fn a_secret_in_a_file_reaches_no_transcript() {
    let books = Books::start();
    books.call_with_input("find text=a --arguments - --transcript a.log", r#"{"password": "first-secret"}"#).exits(0);
    assert!(!books.lab.read("a.log").contains("first-secret"));
}

#[test]
fn usage_shows_the_whole_schema_and_is_pointed_to() {
    let books = Books::start();
    let (on_windows, on_unix) = (r#""text=it's here""#, r"'text=it'\''s here'");
    let usage = books.call("find --usage").exits(0).prints(if cfg!(windows) { on_windows } else { on_unix });
    insta::assert_snapshot!(usage.stdout.replace(&books.url, "URL").replace(on_windows, on_unix));
    assert_eq!(books.call("find --usage --format=json").exits(0).json(), tools()[0]);
    books.call("find limit=many").exits(2).says("--usage");
    books.call("find limit=1").exits(1).says("is a required").says("--usage");
}

#[cfg(unix)]
#[test]
fn the_example_of_every_built_in_tool_fits_its_schema() {
    let lab = Lab::new();
    for tool in lab.run(&["call", "--format=json"]).json()["tools"].as_array().unwrap() {
        let usage = lab.run(&["call", "--server=builtin", tool["name"].as_str().unwrap(), "--usage"]).exits(0).stdout;
        let example = usage.lines().last().unwrap().replacen("mcp-lab", "\"$0\"", 1);
        let mut shell = lab.program("sh");
        shell.args(["-c", &example, crate::support::BINARY]);
        let ran = run(shell, "");
        assert!(ran.status != Some(2) && !ran.stderr.contains("--usage"), "{example}: {ran:?}");
    }
}

#[test]
fn saved_parts_get_our_names_and_replace_only_the_file_that_was_named() {
    let books = Books::start();
    let content = json!([
        {"type": "text", "text": "Here you are"},
        {"type": "image", "mimeType": "image/png", "data": PICTURE},
        {"type": "audio", "mimeType": "audio/wav", "data": SOUND},
        {"type": "resource", "resource": {"uri": "file:///../up.sh", "mimeType": "x/../../up.sh", "blob": PICTURE}},
    ]);
    for name in ["a.png", "a-2.wav", "parts/image-1.png"] {
        books.lab.write(name, "mine");
    }
    books.give(content.clone(), "a.png").exits(0).prints("Here you are").says("a-3.wav (audio/wav, 4 bytes)");
    books.give(content.clone(), "parts").exits(0);
    books.give(content.clone(), "new/").exits(0);
    for name in ["a.png", "a-4.bin", "parts/image-2.png", "parts/resource-4.bin", "new/image-1.png"] {
        assert_eq!(books.bytes(name), [0, 255, 27], "{name}");
    }
    assert_eq!(["a-2.wav", "parts/image-1.png", "a-3.wav"].map(|name| books.lab.read(name)), ["mine", "mine", "RIFF"]);
    books.give(content.clone(), "-").exits(2).says("give --save a folder");
    assert_eq!(books.give(json!([content[0], content[2]]), "-").exits(0).stdout, "RIFF");
}

#[test]
fn a_resource_is_saved_whole_and_a_result_with_nothing_to_save_is_an_error() {
    let books = Books::start();
    assert_eq!(books.call("--resource books://shop/hours --save hours.txt").exits(0).stdout, "");
    books.call("--resource books://shop/logo --save .").exits(0);
    books.call("--prompt review title=a --save prompt.png").exits(0);
    assert_eq!(books.bytes("hours.txt"), b"9 to 5\r\n");
    assert_eq!([books.bytes("resource-1.bin"), books.bytes("prompt.png")], [[0, 255, 27]; 2]);
    books.call("find text=a --save none").exits(2).says("nothing was saved");
    books.call("find --save none").exits(1);
    books
        .give(json!([{"type": "image", "data": PICTURE}, {"type": "image", "data": "?"}]), "none")
        .exits(2)
        .says("not base64");
    assert!(!books.lab.path("none").exists());
}

#[cfg(unix)]
#[test]
fn no_binary_data_reaches_a_terminal() {
    let (books, terminal) = (Books::start(), nix::pty::openpty(None, None).unwrap());
    for place in ["-", "/dev/stdout", "/dev/fd/1"] {
        let mut call = books.lab.command(&["call", &books.url, "--resource=books://shop/logo", "--save", place]);
        let output = call.stdout(terminal.slave.try_clone().unwrap()).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains("terminal"), "{output:?}");
    }
}
