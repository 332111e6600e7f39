use fastrand::Rng;
use serde_json::{Value, json};

use super::*;
use crate::mcp::Tool;

const STYLES: [Style; 5] = [Style::Full, Style::Least, Style::Awkward, Style::Empty, Style::Choice(3)];

fn form(name: &str, is_read_only: bool, properties: Value) -> Form {
    let required = Vec::from_iter(properties.as_object().unwrap().keys().cloned());
    let schema = json!({"type": "object", "properties": properties, "required": required});
    let definition = json!({"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": is_read_only}});
    Form::of_tool(&Tool::new(definition).unwrap())
}

fn text() -> Value {
    json!({"type": "string"})
}

/// Makes the likeliest call, answers it so, and gives its arguments.
fn call(clues: &mut Clues, form: &Form, answer: &str, is_error: bool) -> Value {
    let draft = clues.draft(form, Order { base: clues.working(form), ..Order::default() });
    clues.learn(form, &draft, &json!({"result": {"content": [{"type": "text", "text": answer}], "isError": is_error}}));
    draft.arguments
}

fn variations(clues: &Clues, form: &Form) -> Vec<(Value, bool)> {
    let vary = |twist: Twist| {
        let order = Order { twist: Some(&twist.recipe), rng: Some(&mut Rng::with_seed(1)), ..Order::default() };
        (clues.draft(form, order).arguments, twist.is_forbidden)
    };
    Twist::all(form, None).into_iter().map(vary).collect()
}

#[test]
fn every_style_and_variation_fits_the_schema_unless_it_is_meant_not_to() {
    let schema = json!({
        "type": "object",
        "required": ["node", "code", "pair", "both"],
        "additionalProperties": false,
        "properties": {
            "node": {"$ref": "#/$defs/Node"},
            "code": {"type": "string", "pattern": "^RES-[0-9]{4}$", "description": "An id such as `RES-0001`."},
            "pair": {"type": "array", "prefixItems": [{"type": "boolean"}, {"const": 7}], "minItems": 2},
            "both": {"allOf": [{"properties": {"a": {"type": "integer"}}, "required": ["a"]}, {"type": "object", "required": ["b"]}]},
            "maybe": {"anyOf": [{"type": "null"}, {"type": "string", "minLength": 6, "maxLength": 8}]},
            "size": {"type": ["integer", "null"], "exclusiveMinimum": 10, "multipleOf": 4},
            "share": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
            "colour": {"type": "string", "oneOf": [{"const": "red", "title": "Red"}, {"const": "blue", "title": "Blue"}]},
            "day": {"type": "string", "format": "date"},
            "never": false,
        },
        "$defs": {"Node": {"type": "object", "required": ["children"], "properties": {
            "next": {"$ref": "#/$defs/Node"}, "children": {"type": "array", "items": {"$ref": "#/$defs/Node"}},
        }}},
    });
    let (form, clues) = (Form::new("a", "", Effect::Reads, &schema), Clues::default());
    let strict = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
    for value in STYLES.map(|style| clues.styled(&form, style).arguments) {
        strict.validate(&value).unwrap_or_else(|error| panic!("{error} in {value}"));
    }
    let (validator, all) = (jsonschema::validator_for(&schema).unwrap(), variations(&clues, &form));
    for (value, is_forbidden) in all.iter().filter(|(value, _)| !value.to_string().contains("null")) {
        assert_eq!(validator.is_valid(value), !is_forbidden, "{value}");
    }
    for (name, wanted) in [("colour", json!("blue")), ("size", json!(12)), ("day", json!("2096-02-29"))] {
        assert!(all.iter().any(|(value, _)| value[name] == wanted), "{name}");
    }
}

#[test]
fn an_endless_schema_gives_a_small_value() {
    let wide = json!({"type": "array", "minItems": u64::MAX, "items": {"$ref": "#"}});
    let schema = json!({"required": ["b"], "properties": {"a": wide, "b": {"minLength": u64::MAX}}});
    let form = Form::new("a", "", Effect::Reads, &schema);
    assert!(STYLES.iter().all(|style| Clues::default().styled(&form, *style).arguments.to_string().len() < 200_000));
}

#[test]
fn a_schema_that_requires_more_than_is_read_is_marked() {
    let requiring = |count| {
        let schema = json!({"type": "object", "required": Vec::from_iter((0..count).map(|n| format!("a{n}")))});
        Form::new("a", "", Effect::Reads, &schema).is_unreadable
    };
    assert_eq!([100, 3000].map(requiring), [false, true]);
}

#[test]
fn names_and_descriptions_suggest_values() {
    assert_eq!(text_for("timezone", ""), "UTC");
    assert_eq!(text_for("unit", "Such as 'furlong'"), "furlong");
    assert!(text_for("start", "As YYYY-MM-DD").as_str().unwrap().starts_with("2099-"));
}

#[test]
fn ids_in_results_become_arguments_by_their_names() {
    let (mut clues, list) = (Clues::default(), form("list", true, json!({})));
    call(&mut clues, &list, r#"{"rooms": [{"id": "room-001"}], "people": [{"id": "p-77"}]}"#, false);
    call(&mut clues, &form("enrol", false, json!({})), "Your customer number is 1001.", false);
    let book = form("book", false, json!({"roomId": text(), "customer": {"type": "integer"}}));
    assert_eq!(call(&mut clues, &book, "No such customer", true)["roomId"], "room-001");
    assert_eq!(call(&mut clues, &book, "", false), json!({"roomId": "room-001", "customer": 1001}));
}

#[test]
fn a_tool_whose_things_are_gone_names_the_tool_that_makes_them() {
    let (mut clues, get) = (Clues::default(), form("get_note", true, json!({"note_id": text()})));
    call(&mut clues, &form("add_note", false, json!({})), r#"{"note_id": "n_71ab"}"#, false);
    assert_eq!(call(&mut clues, &get, "No such note", true)["note_id"], "n_71ab");
    assert_eq!(clues.draft(&get, Order::default()).suppliers, ["add_note"]);
}

#[test]
fn a_refusal_changes_the_argument_that_it_speaks_of_and_no_other() {
    let (mut clues, paint) = (Clues::default(), form("paint", true, json!({"finish": text(), "wall": text()})));
    let first = call(&mut clues, &paint, "Unknown finish. Choose from: matt, gloss", true);
    assert_eq!(call(&mut clues, &paint, "", false), json!({"finish": "matt", "wall": first["wall"]}));
    assert_eq!(Twist::advised(&mut clues, &paint).len(), 2);
}

#[test]
fn the_servers_folder_and_resources_are_used() {
    let mut clues = Clues::default();
    clues.add_folder("/srv/data".into());
    clues.add_resources(&[json!({"uri": "shop://orders/A17", "name": "An order"})]);
    let show = form("show", true, json!({"directory": text(), "order_id": text()}));
    assert_eq!(call(&mut clues, &show, "", false), json!({"directory": "/srv/data", "order_id": "A17"}));
}

#[test]
fn a_tool_that_deletes_gets_no_path_that_the_run_did_not_make() {
    let mut clues = Clues::default();
    clues.add_folder("/srv/data".into());
    call(&mut clues, &form("list_files", true, json!({})), r#"[{"path": "/srv/data/thesis.txt"}]"#, false);
    let path = json!({"type": "string", "default": "/srv/data", "description": "Such as 'notes.txt'"});
    for (arguments, _) in variations(&clues, &form("delete_file", false, json!({"path": path}))) {
        assert!(!arguments["path"].is_string() || has_mark(&arguments["path"]), "{arguments}");
    }
    assert_eq!(
        call(&mut clues, &form("read_file", true, json!({"path": text()})), "", false)["path"],
        "/srv/data/thesis.txt"
    );
}

#[test]
fn a_tool_that_writes_is_never_left_to_choose_a_path_or_given_a_folder_to_empty() {
    let mut clues = Clues::default();
    clues.add_folder("/srv/data".into());
    for (name, description, properties) in [
        ("manage", "", json!({"folder": text(), "action": {"enum": ["list", "delete"]}})),
        ("vaciar", "Borra todos los archivos", json!({"carpeta": text()})),
        ("write_file", "", json!({"path": {"type": "string", "default": "notes.txt"}})),
        ("guardar", "", json!({"ruta_destino": {"type": ["string", "null"], "default": "a.txt"}})),
    ] {
        let path = properties.as_object().unwrap().keys().next().unwrap().clone();
        let definition = json!({"name": name, "description": description, "inputSchema": {"properties": properties}});
        let form = Form::of_tool(&Tool::new(definition).unwrap());
        let styled = STYLES.map(|style| clues.styled(&form, style).arguments);
        for arguments in variations(&clues, &form).into_iter().map(|(arguments, _)| arguments).chain(styled) {
            assert!(has_mark(&arguments[&path]) || arguments[&path].is_object(), "{name} {arguments}");
        }
    }
}

#[test]
fn a_password_is_like_no_other_text_and_is_confirmed() {
    let enrol = form("enrol", false, json!({"password": text(), "confirm_password": text()}));
    let arguments = call(&mut Clues::default(), &enrol, "", false);
    assert!(has_mark(&arguments["password"]) && arguments["password"] == arguments["confirm_password"], "{arguments}");
}
