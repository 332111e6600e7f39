//! A correct server of either era that has every feature, over HTTP or stdio. Its every answer passes through a twist.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::desk::{self, Answer, Asked, Body};
use super::shop::tool;

pub const HANDSHAKE: &str = "2025-11-25";
pub const STATELESS: &str = "2026-07-28";
const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const INVALID_PARAMS: i64 = -32602;

/// Gives the arguments that name the server.
pub fn over_http(revision: &'static str, twist: impl Fn(&Asked, &mut Answer) + Send + Sync + 'static) -> Vec<String> {
    let url = desk::start(move |asked, answer| {
        if revision == STATELESS {
            *answer = serve_statelessly(asked);
        } else if answer.status == 200 && asked.verb == "POST" {
            answer.body = Body::Json(respond(revision, &asked.message));
        } else if answer.status == 405 {
            let heartbeats = Body::Endless(":\n\n".into(), Duration::from_millis(200));
            *answer = Answer { body: heartbeats, ..Answer::status(200) }.with("content-type", "text/event-stream");
        }
        twist(asked, answer);
    });
    vec![url]
}

/// Each process is a shell that passes its lines to this one, and exits when either side is done.
pub fn over_stdio(revision: &'static str, twist: impl Fn(&Asked, &mut Answer) + Send + Sync + 'static) -> Vec<String> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let twist = Arc::new(twist);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let twist = twist.clone();
            std::thread::spawn(move || serve_lines(revision, &stream, &*twist));
        }
    });
    let bridge = format!("exec 3<> /dev/tcp/127.0.0.1/{port}; cat <&3 & cat <&0 >&3 & wait -n; exit 1");
    ["--", "bash", "-c", &bridge].map(String::from).into()
}

fn serve_lines(revision: &str, mut stream: &TcpStream, twist: &impl Fn(&Asked, &mut Answer)) -> std::io::Result<()> {
    stream.set_nodelay(true)?;
    for line in BufReader::new(stream).lines() {
        let message: Value = serde_json::from_str(&line?).unwrap_or_default();
        let is_notification = message["method"].is_string() && message.get("id").is_none();
        let mut answer =
            if is_notification { Answer::status(202) } else { Answer::json(200, respond(revision, &message)) };
        twist(&Asked { verb: "POST".into(), path: String::new(), headers: Default::default(), message }, &mut answer);
        match answer.body {
            Body::Json(response) => stream.write_all(format!("{response}\n").as_bytes())?,
            Body::Crash => break,
            _ => {}
        }
    }
    Ok(())
}

fn serve_statelessly(asked: &Asked) -> Answer {
    let (message, params) = (&asked.message, &asked.message["params"]);
    if asked.headers.contains_key("origin") {
        return Answer::status(403);
    } else if asked.verb != "POST" {
        return Answer::status(405);
    } else if message["method"].is_string() && message.get("id").is_none() {
        return Answer::status(202);
    }
    let mirrors = |name: &str, value: &Value| {
        let header = asked.headers.get(name).filter(|header| header.is_ascii());
        let encoded = header.and_then(|header| header.strip_prefix("=?base64?")?.strip_suffix("?="));
        let decoded = encoded.and_then(|encoded| String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok());
        !value.is_string() || decoded.as_ref().or(header).is_some_and(|header| value == header)
    };
    let headers_agree = mirrors("mcp-protocol-version", &params["_meta"][VERSION])
        && (asked.is("initialize") || mirrors("mcp-method", &message["method"]))
        && mirrors("mcp-name", params.get("name").unwrap_or(&params["uri"]));
    let response = if headers_agree { respond(STATELESS, message) } else { error(message, -32020) };
    let status = match response["error"]["code"].as_i64() {
        None => 200,
        Some(-32601) => 404,
        Some(_) => 400,
    };
    Answer::json(status, response)
}

fn respond(revision: &str, message: &Value) -> Value {
    let (meta, is_stateless) = (&message["params"]["_meta"], revision == STATELESS);
    let outcome = match message["method"].as_str() {
        _ if message.is_null() => Err(-32700),
        Some(_) if message["jsonrpc"] != "2.0" => Err(-32600),
        None => Err(-32600),
        Some("initialize") if is_stateless => Err(-32022),
        _ if is_stateless && !(meta[VERSION].is_string() && meta[CAPABILITIES].is_object()) => Err(INVALID_PARAMS),
        _ if meta["io.modelcontextprotocol/logLevel"] == "mcp-lab-absent" => Err(INVALID_PARAMS),
        _ if is_stateless && meta[VERSION] != STATELESS => Err(-32022),
        Some(method) => serve(revision, method, &message["params"]),
    };
    match outcome {
        Ok(mut result) => {
            if is_stateless {
                let info = json!({"io.modelcontextprotocol/serverInfo": {"name": "library", "version": "1"}});
                (result["resultType"], result["_meta"]) = ("complete".into(), info);
                (result["ttlMs"], result["cacheScope"]) = (0.into(), "public".into());
            }
            json!({"jsonrpc": "2.0", "id": message["id"], "result": result})
        }
        Err(code) => error(message, code),
    }
}

fn error(request: &Value, code: i64) -> Value {
    let data = json!({"supported": [STATELESS], "requested": request["params"]["_meta"][VERSION]});
    json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": "No", "data": data}})
}

fn serve(revision: &str, method: &str, params: &Value) -> Result<Value, i64> {
    let (name, arguments, cursor) = (&params["name"], &params["arguments"], &params["cursor"]);
    let mut capabilities = json!({"tools": {}, "resources": {}, "prompts": {}, "completions": {}});
    let text = json!({"type": "text", "text": "Quiet, please."});
    Ok(match (method, revision) {
        ("server/discover", STATELESS) => json!({"supportedVersions": [STATELESS], "capabilities": capabilities}),
        ("initialize", HANDSHAKE) => {
            (capabilities["logging"], capabilities["resources"]) = (json!({}), json!({"subscribe": true}));
            json!({"protocolVersion": revision, "capabilities": capabilities, "serverInfo": {"name": "library", "version": "1"}})
        }
        ("ping" | "resources/subscribe" | "resources/unsubscribe", HANDSHAKE) => json!({}),
        ("logging/setLevel", HANDSHAKE)
            if ["debug", "notice", "emergency"].iter().any(|level| params["level"] == *level) =>
        {
            json!({})
        }
        ("logging/setLevel", HANDSHAKE) => return Err(INVALID_PARAMS),
        ("tools/list", _) if cursor.is_null() => json!({"tools": [tool("look", json!({}))], "nextCursor": "more"}),
        ("tools/list", _) if cursor == "more" => json!({"tools": []}),
        ("resources/list", _) if cursor.is_null() => json!({"resources": [{"uri": "book://rules", "name": "rules"}]}),
        ("resources/templates/list", _) if cursor.is_null() => {
            json!({"resourceTemplates": [{"uriTemplate": "book://page/{number}", "name": "page"}]})
        }
        ("prompts/list", _) if cursor.is_null() => {
            json!({"prompts": [{"name": "hush", "arguments": [{"name": "whom"}]}]})
        }
        ("tools/call", _) if name == "look" && (arguments.is_null() || arguments.is_object()) => {
            json!({"content": [text]})
        }
        ("resources/read", _) if params["uri"] == "book://rules" || params["uri"] == "book://page/1" => {
            json!({"contents": [{"uri": params["uri"], "text": "Quiet, please."}]})
        }
        ("resources/read", HANDSHAKE) if params["uri"].is_string() => return Err(-32002),
        ("prompts/get", _) if name == "hush" => json!({"messages": [{"role": "user", "content": text}]}),
        ("completion/complete", _)
            if params["argument"].is_object()
                && (params["ref"]["name"] == "hush" || params["ref"]["uri"].is_string()) =>
        {
            json!({"completion": {"values": []}})
        }
        ("tools/list" | "resources/list" | "resources/templates/list" | "prompts/list", _) => {
            return Err(INVALID_PARAMS);
        }
        ("tools/call" | "resources/read" | "prompts/get" | "completion/complete", _) => return Err(INVALID_PARAMS),
        _ => return Err(-32601),
    })
}
