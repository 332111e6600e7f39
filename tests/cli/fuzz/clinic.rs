//! A small server over HTTP that keeps pets and their visits, with or without bugs.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde_json::{Value, json};
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, Respond, ResponseTemplate};

/// What only the keeper's own example knows.
pub const PASS_PHRASE: &str = "open sesame 42";

#[derive(Default)]
pub struct Clinic {
    pub is_mended: bool,
    /// Its ids begin here, so that two clinics can give different ones.
    pub first_id: u32,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    minted: u32,
    pets: BTreeMap<String, Value>,
    /// The pet of each.
    visits: BTreeMap<String, String>,
}

enum Failure {
    Refused(String),
    Thrown(&'static str),
}

pub struct Open {
    server: MockServer,
    pub url: String,
}

impl Open {
    /// The params of every call that has arrived.
    pub async fn calls(&self) -> Vec<Value> {
        let requests = self.server.received_requests().await.unwrap();
        let messages = requests.iter().filter_map(|request| request.body_json::<Value>().ok());
        let calls = messages.filter(|message| message["method"] == "tools/call");
        calls.map(|call| json!({"name": call["params"]["name"], "arguments": call["params"]["arguments"]})).collect()
    }
}

fn tools() -> Value {
    let tool = |name: &str, is_read_only: bool, required: &[&str], properties: Value| {
        let schema = json!({"type": "object", "properties": properties, "required": required});
        json!({"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": is_read_only, "openWorldHint": false}})
    };
    let text = json!({"type": "string"});
    let mut get_pet = tool("get_pet", true, &["pet_id"], json!({"pet_id": text}));
    get_pet["outputSchema"] = json!({"type": "object", "properties": {"age": {"type": "integer"}}});
    let mut discharge = tool("discharge", false, &["pet_id"], json!({"pet_id": text}));
    discharge["annotations"]["destructiveHint"] = true.into();
    let link = json!({"type": "string", "format": "uri", "examples": ["https://github.com/a"]});
    json!([
        tool("admit", false, &["name"], json!({"name": text, "age": {"type": "integer", "minimum": 0, "maximum": 40}})),
        tool("book_visit", false, &["pet_id"], json!({"pet_id": text, "photo": link})),
        discharge,
        tool("dose", true, &["species"], json!({"species": text})),
        get_pet,
        tool("get_visit", true, &["visit_id"], json!({"visit_id": text})),
        tool("open_cabinet", true, &["words"], json!({"words": text, "api_key": text})),
    ])
}

impl Clinic {
    pub async fn open(self) -> Open {
        let server = MockServer::start().await;
        Mock::given(any()).respond_with(self).mount(&server).await;
        Open { url: format!("{}/mcp", server.uri()), server }
    }

    fn call(&self, tool: &str, arguments: &Value) -> Result<Value, Failure> {
        let state = &mut *self.state.lock().unwrap();
        let text = |name: &str| arguments[name].as_str().ok_or(Failure::Refused(format!("{name} must be a string")));
        let missing = |noun: &str| Failure::Refused(format!("There is no such {noun}."));
        let bug = |thrown| {
            if self.is_mended { Failure::Refused("That cannot be done.".into()) } else { Failure::Thrown(thrown) }
        };
        let mut mint = |prefix: &str| {
            state.minted += 1;
            format!("{prefix}_{:x}", (self.first_id + state.minted) * 7919)
        };
        Ok(match tool {
            "admit" => {
                let age = arguments["age"].as_u64().filter(|age| *age <= 40 || !self.is_mended);
                let (name, id) = (text("name")?, mint("pet"));
                if age.is_none() && !arguments["age"].is_null() {
                    return Err(Failure::Refused("age must be from 0 to 40".into()));
                }
                state
                    .pets
                    .insert(id.clone(), if age.is_none() && self.is_mended { json!({}) } else { json!({"age": age}) });
                format!("{name} is now with us as {id}.").into()
            }
            "book_visit" => {
                let (pet, id) = (text("pet_id")?, mint("vis"));
                state.pets.get(pet).ok_or(missing("pet"))?;
                if !arguments["photo"].is_null() {
                    text("photo")?;
                }
                state.visits.insert(id.clone(), pet.to_owned());
                json!({"visit": {"id": id}})
            }
            "discharge" => state.pets.remove(text("pet_id")?).map(|_| "Done.").ok_or(missing("pet"))?.into(),
            "dose" => match text("species")? {
                "cat" | "dog" => "One tablet.".into(),
                "axolotl" => return Err(bug("<b>\u{1b}[2J division by zero")),
                _ => return Err(Failure::Refused("species must be one of: cat, dog, axolotl".into())),
            },
            "get_pet" => state.pets.get(text("pet_id")?).ok_or(missing("pet"))?.clone(),
            "get_visit" => {
                let pet = state.visits.get(text("visit_id")?).ok_or(missing("visit"))?;
                state.pets.get(pet).ok_or(bug("Cannot read properties of undefined (reading 'age')"))?.clone()
            }
            _ if text("words")? != PASS_PHRASE => return Err(Failure::Refused("It stays shut.".into())),
            _ if arguments["api_key"].as_str().is_some_and(|key| key.starts_with("sk-")) => return Err(bug("jammed")),
            _ => "It is open.".into(),
        })
    }
}

impl Respond for Clinic {
    fn respond(&self, request: &Request) -> ResponseTemplate {
        let message: Value = request.body_json().unwrap_or_default();
        let content = |text: &str| json!([{"type": "text", "text": text}]);
        let params = &message["params"];
        let outcome = match message["method"].as_str().unwrap_or_default() {
            _ if message.get("id").is_none() => {
                return ResponseTemplate::new(if message.is_null() { 405 } else { 202 });
            }
            "initialize" => Ok(json!({
                "protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "clinic", "version": "1"},
            })),
            "tools/list" => Ok(json!({"tools": tools()})),
            "tools/call" => match self.call(params["name"].as_str().unwrap_or_default(), &params["arguments"]) {
                Ok(Value::String(text)) => Ok(json!({"content": content(&text)})),
                Ok(value) => Ok(json!({"content": content(&value.to_string()), "structuredContent": value})),
                Err(Failure::Refused(why)) => Ok(json!({"content": content(&why), "isError": true})),
                Err(Failure::Thrown(thrown)) => Err(json!({"code": -32603, "message": thrown})),
            },
            _ => Err(json!({"code": -32601, "message": "Method not found"})),
        };
        ResponseTemplate::new(200).set_body_json(match outcome {
            Ok(result) => json!({"jsonrpc": "2.0", "id": message["id"], "result": result}),
            Err(error) => json!({"jsonrpc": "2.0", "id": message["id"], "error": error}),
        })
    }
}
