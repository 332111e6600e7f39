use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::jsonrpc::Payload;
use crate::mcp::Party;
use crate::transcript::{Event, Http, Record};

const KEY: &str = "Zq81xKv4Tn7wHw62";

fn clean(text: &str) -> String {
    Redactor::default().text(text)
}

fn stored(redactor: &mut Redactor, sender: Party, json: impl ToString) -> String {
    let mut record = Record::new(Default::default(), sender, Event::Message(Payload::new(json.to_string())));
    redactor.record(&mut record);
    record.payload().unwrap().text().into_owned()
}

fn sent(redactor: &mut Redactor, id: u32, arguments: Value) -> String {
    let request = json!({"id": id, "method": "tools/call", "params": {"name": "login", "arguments": arguments}});
    stored(redactor, Party::Client, request)
}

fn answered(redactor: &mut Redactor, id: u32, text: &str) -> String {
    stored(redactor, Party::Server, json!({"id": id, "result": {"text": text}}))
}

fn headers(redactor: &mut Redactor, pairs: &[(&str, &str)]) -> Vec<String> {
    let headers = Headers(pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect());
    let http = Some(Box::new(Http { headers, ..Http::default() }));
    let mut record = Record { http, ..Record::new(Default::default(), Party::Client, Event::NoBody) };
    redactor.record(&mut record);
    record.http.unwrap().headers.0.into_iter().map(|(_, value)| value).collect()
}

fn hides(name: &str, value: impl Into<Value>) -> bool {
    clean(&json!({name: value.into()}).to_string()).contains(REDACTED)
}

#[test]
fn a_credentials_name_hides_any_text() {
    let names = "password db_password newPassword PASSWD pass_phrase passwordConfirmation password2 api_key X-API-Key
        apiKeys APIKEY OPENAI_API_KEY AWS_SECRET_ACCESS_KEY clientSecret accessToken refresh_token github_token
        authorization credentials privateKeyPem DB_PASS contraseña CONTRASEÑA contrasena_usuario nuevaContraseña
        clave_api clave_de_acceso token_de_acceso llave_privada secreto_cliente credenciales";
    for name in names.split_whitespace().chain(["contrasen\u{303}a"]) {
        assert!(hides(name, "rosa de los vientos"), "{name}");
    }
}

#[test]
fn an_ambiguous_name_hides_only_what_looks_like_a_credential() {
    let random = [KEY, "s3cr3t-Zq81xKv4Tn7w", "9f86d081884c7d659a2feaa0c55ad015", "dGhpcyBpcyBhIHRlc3Q+/Zm9v12=="];
    let harmless = ["ETH", "created_at", "PROJ-1234", "MAT-101", "2026-12-25T08:00:00Z", "photos/IMG_20261225.jpg"];
    for name in ["token", "key", "clave", "auth", "from_token", "stripeKey", "token_github", "api_key_openai"] {
        for value in random {
            assert!(hides(name, value), "{name}={value}");
        }
        for value in harmless.into_iter().chain(["getUserByEmailAddress", "the next key"]) {
            assert!(!hides(name, value), "{name}={value}");
        }
    }
    assert!(hides("Cookie", "a=1") && !hides("cookie", "chocolate") && !hides("clave_producto", "prod-001"));
    assert!(hides("clave", "Guate2026!") && hides("pin", "4821") && hides("pin", 4821) && hides("password", 123_456));
    assert!(
        !hides("token", "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48") && !hides("pin", 13) && !hides("api_keys", 120)
    );
}

#[test]
fn names_that_only_sound_like_credentials_hide_nothing() {
    let names =
        "progressToken nextPageToken idempotency_key publicKey sortKey fileKey token_type tokenAddress password_hint
        api_key_id secret_name authorization_url max_tokens monkey keyword bypass author palabra_clave tipo_clave";
    for name in names.split_whitespace() {
        assert!(!hides(name, KEY), "{name}");
    }
}

#[test]
fn schemas_descriptions_and_source_code_stay_whole() {
    let schema = json!({"properties": {"password": {"type": "string", "title": "Password"}, "api_keys": {"type": ["array"]}},
                        "required": ["password", "user"], "dependentRequired": {"password": ["user"]}});
    for text in [
        &schema.to_string(),
        "Args:\n  password: The user's password\n  api_key: Your key (see docs)\nusage: --password PASSWORD --token <TOKEN>",
        "connect(user=user, password=password, api_key=os.environ[\"KEY\"])\nif password == other:",
        "def a(password=None):\n  input(\"Password: \")\n  print(\"Password: \" + p + \" ok\")\n  token = token[:-1]",
        "OpenAI(api_key=settings.OPENAI_API_KEY)\npassword: z.string().min(8)\npassword: str\ncredentials: 'include'",
        "API_KEY=${S3_KEY}\n--- PASS: TestOAuth2Flow (0.1s)\nhttp://localhost:PORT/users/@me\ncookie = \"0.18\"",
        "  username, password = auth\nprivate_key: Ed25519PrivateKey,\nclient_secret = secrets.token_hex(32)\nf\"password={password!r}\"",
        "db://h/{x}?token={t}&api_key=${KEY} https://h.test:8080/a@b?token=ETH&key=name git@host:repo",
        "https://github.com/a/b/commit/9f86d081884c7d659a2feaa0c55ad015a3bf4f1b",
        r#"Bearer realm="mcp", resource_metadata="https://h.test/.well-known/x" {"has_password":"yes","secret":""}"#,
    ] {
        assert_eq!(clean(text), text);
    }
}

#[test]
fn an_escaped_secret_with_a_space_is_hidden_past_the_end_of_a_named_value() {
    let mut redactor = Redactor::default();
    redactor.add_secret(&format!("p@s/é {KEY}"));
    for text in ["run --token § now", "https://ana:§@h.test/", "https://h.test/?a=1#access_token=§"] {
        let clean = redactor.text(&text.replace('§', &format!(r"p@s\/\u00E9 {KEY}")));
        assert_eq!(clean, text.replace('§', REDACTED));
    }
}

#[test]
fn a_secret_that_begins_inside_another_is_hidden_whole() {
    let mut redactor = Redactor::default();
    redactor.add_secret(&format!("p@s/é {KEY}"));
    assert_eq!(stored(&mut redactor, Party::Server, format!("passwd:e1p@s/é {KEY} now")), "passwd:[REDACTED][1] now");
}

#[test]
fn only_the_secret_goes() {
    for (text, expected) in [
        (r#"{"n":1.0e2, "api_Key" : "a\"b"}"#, r#"{"n":1.0e2, "api_Key" : "█"}"#),
        (r#"{"api_keys":["a",["b"]],"pass\u0077ord":"c"}"#, r#"{"api_keys":["█",["█"]],"pass\u0077ord":"█"}"#),
        (r#"{"text":"Done:\n {\"pin\": 4821}"}"#, r#"{"text":"Done:\n {\"pin\": \"█\"}"}"#),
        (r#"{"credentials":{"user":"ana","x":"§"}}"#, r#"{"credentials":{"user":"ana","x":"█"}}"#),
        (
            r#"[{"name":"API_KEY","value":"a"},"--password","b","c"]"#,
            r#"[{"name":"API_KEY","value":"█"},"--password","█","c"]"#,
        ),
        (r#"cut {"password":"half of i"#, r#"cut {"password":"█"#),
        (
            "https://ana:p@ss@h.test/?a=1&api%5Fkey=k%26l&b#access_token=t",
            "https://ana:█@h.test/?a=1&api%5Fkey=█&b#access_token=█",
        ),
        (
            "https://§@h.test/token/§/x;jsessionid=§ db://ana:p/w#1@h/db",
            "https://█@h.test/token/█/x;jsessionid=█ db://ana:█@h/db",
        ),
        (
            "(see https://h.test/?next=%2Fa%3Fpassword%3Dx%26b=1).",
            "(see https://h.test/?next=%2Fa%3Fpassword%3D█%26b=1).",
        ),
        ("A=1\nDB_PASSWORD=two words\nB=2", "A=1\nDB_PASSWORD=█\nB=2"),
        ("Server=a;Password=two words;Port=1", "Server=a;Password=█;Port=1"),
        ("{'contraseña': 'dos palabras'} Password: hunter2.", "{'contraseña': '█'} Password: █."),
        ("run --passphrase 'a b' -H 'Authorization: Bearer abc'", "run --passphrase '█' -H 'Authorization: Bearer █'"),
        ("Clave de acceso: § y Contraseña temporal: hunter22", "Clave de acceso: █ y Contraseña temporal: █"),
        (r#"{"clave":"mi perro azul","usuario":"ana"}"#, r#"{"clave":"█","usuario":"ana"}"#),
        (
            r#"[{"value":"a","name":"API_KEY"},["Authorization","Basic §"]]"#,
            r#"[{"value":"█","name":"API_KEY"},["Authorization","Basic █"]]"#,
        ),
        (
            r#"{"element":"Password field","text":"a","passwords":{"ana":"hunter22"}}"#,
            r#"{"element":"Password field","text":"█","passwords":{"ana":"█"}}"#,
        ),
        (r#"{"Env":["PASSWORD=alpha bravo"]}"#, r#"{"Env":["PASSWORD=█"]}"#),
        (
            "API_KEYS = [\"§\"]\napi_keys:\n  - §\n  - §\nid: §1",
            "API_KEYS = [\"█\"]\napi_keys:\n  - █\n  - █\nid: Zq81xKv4Tn7wHw621",
        ),
        (
            "api_key: str = \"§\"; env[\"API_KEY\"] = 'a'; apiKey := `b`",
            "api_key: str = \"█\"; env[\"API_KEY\"] = '█'; apiKey := `█`",
        ),
        ("Authorization: ApiKey §\ncurl -H 'Cookie: a=1; sid=2' x", "Authorization: ApiKey █\ncurl -H 'Cookie: █' x"),
        (
            "password: SuperSecret\n<password>a b</password> **Password:** hunter22",
            "password: █\n<password>█</password> **Password:** █",
        ),
        (
            "+ghp_abcdefghijklmnopqrstuvwxyz\n+-----BEGIN PRIVATE KEY-----\n+§\n+§\n+-----END",
            "+█\n+-----BEGIN PRIVATE KEY-----\n█\n+-----END",
        ),
        (
            "https://hooks.slack.com/services/T1/B2/§ /bot123456789:AA§§/x",
            "https://hooks.slack.com/services/T1/B2/█ /bot123456789:█/x",
        ),
        ("use ghp_§§ or Bearer §", "use █ or Bearer █"),
    ] {
        assert_eq!(clean(&text.replace('§', KEY)).replace(REDACTED, "█"), expected);
    }
}

#[test]
fn a_commands_words_may_hold_spaces() {
    let words = ["srv", "--passphrase", "a b", "--api-key=c d", "GH_TOKEN=e", "-H", "X-Api-Key: f g", "--no-auth", "x"];
    let harmless = ["--sort-key", "created_at", "--token", "ETH", "--credentials", "./google.json"];
    let words: Vec<_> = words.into_iter().chain(harmless).map(String::from).collect();
    assert_eq!(
        Redactor::default().command(&words).join(" ").replace(REDACTED, "?"),
        format!("srv --passphrase ? --api-key=? GH_TOKEN=? -H X-Api-Key: ? --no-auth x {}", harmless.join(" "))
    );
}

#[test]
fn a_servers_url_loses_the_key_in_its_path() {
    let url = |path: &str| Redactor::default().url(&format!("https://h.test/{path}/mcp"));
    assert_eq!(url(&format!("s/{KEY}")), "https://h.test/s/[REDACTED]/mcp");
    assert_eq!(url("my-weather-server-v2"), "https://h.test/my-weather-server-v2/mcp");
}

#[test]
fn a_name_of_the_users_hides_numbers_and_objects_but_no_schema() {
    let mut redactor = Redactor::default();
    redactor.add_name("reserved-by");
    let hidden = redactor.text(r#"[{"reservedBy":7},{"reserved_by":{"name":"Ana"}}]"#);
    assert_eq!(hidden, r#"[{"reservedBy":"[REDACTED]"},{"reserved_by":{"name":"[REDACTED]"}}]"#);
    let schema = r#"{"properties":{"reserved_by":{"type":"string"}}}"#;
    assert_eq!(redactor.text(schema), schema);
    redactor.add_name("address1");
    assert_eq!(redactor.text(r#"{"address2":"Main St"}"#), r#"{"address2":"[REDACTED]"}"#);
}

#[test]
fn markers_tell_values_apart_and_say_nothing_else() {
    let markers = |first: &str, second: &str| {
        let mut redactor = Redactor::default();
        redactor.add_secret("never-sent-0123");
        [first, second, first].map(|password| sent(&mut redactor, 1, json!({"password": password})))
    };
    let [first, second, again] = markers("a", KEY);
    assert!(first.contains(r#""[REDACTED][1]""#) && second.contains(r#""[REDACTED][2]""#) && first == again);
    assert_eq!(markers("another one", "b"), [first, second, again]);
}

#[test]
fn the_markers_of_two_runs_never_share_a_number() {
    let mut redactor = Redactor::default();
    let texts = ["a", "b", "a"].map(|run| {
        let event = Event::Message(Payload::new(r#"["[REDACTED][1]","[REDACTED]"]"#));
        let mut record = Record { run: Some(run.into()), ..Record::new(Default::default(), Party::Client, event) };
        redactor.record(&mut record);
        record.payload().unwrap().text().into_owned()
    });
    assert_eq!(texts, [1, 2, 1].map(|number| format!(r#"["[REDACTED][{number}]","[REDACTED]"]"#)));
}

#[test]
fn a_secret_is_hidden_wherever_it_is_repeated() {
    let mut redactor = Redactor::default();
    let basic = "Basic YW5hOmh1bnRlcjI=";
    let shown =
        headers(&mut redactor, &[("Authorization", basic), ("Cookie", &format!("a=1; sid={KEY}")), ("X-Token", "ETH")]);
    assert_eq!(shown, ["Basic [REDACTED]", REDACTED, "ETH"]);
    assert_eq!(
        redactor.text(&format!("hunter2 hunter23 x{KEY}x Zq81xKv4T… Zq81…")),
        "[REDACTED] hunter23 x[REDACTED]x [REDACTED]… Zq81…"
    );
    let both = sent(&mut redactor, 1, json!({"note": "it is swordfish", "password": "swordfish"}));
    assert_eq!(both.matches("[REDACTED][1]").count(), 2);
    let encoded = headers::encode_base64("swordfish");
    assert_eq!(headers(&mut redactor, &[("Mcp-Param-Word", &encoded)]), [REDACTED]);
}

#[test]
fn a_short_word_is_sought_only_in_its_own_answer_and_never_in_the_protocol() {
    let mut redactor = Redactor::default();
    sent(&mut redactor, 1, json!({"password": "login"}));
    assert!(sent(&mut redactor, 2, json!({"login": true})).contains(r#""name":"login","arguments":{"login""#));
    assert!(!answered(&mut redactor, 1, "bad password login").contains("login"));
    sent(&mut redactor, 3, json!({}));
    assert!(answered(&mut redactor, 3, "login first").contains("login first"));
}

#[test]
fn a_servers_plain_word_is_not_struck_from_later_messages() {
    let mut redactor = Redactor::default();
    answered(&mut redactor, 1, r#"{"secrets":["database_url"]}"#);
    assert!(sent(&mut redactor, 2, json!({"show": "database_url"})).contains("database_url"));
}

#[test]
fn memory_is_bounded_and_the_newest_and_the_given_secrets_stay() {
    let mut redactor = Redactor::default();
    redactor.add_secret(KEY);
    let token = |number: u32| format!("{number}-{}", "x7".repeat(2000));
    for number in 0..2500 {
        headers(&mut redactor, &[("Authorization", &token(number))]);
    }
    assert_eq!(redactor.text(&format!("{KEY} {}", token(2499))), "[REDACTED] [REDACTED]");
    assert_eq!(redactor.text(&token(0)), token(0));
}

#[test]
fn a_stranger_cannot_blank_out_a_servers_log() {
    let mut redactor = Redactor::default();
    redactor.distrust_traffic();
    assert_eq!(headers(&mut redactor, &[("Authorization", "Bearer create_reservation")]), ["Bearer [REDACTED]"]);
    assert!(answered(&mut redactor, 1, "create_reservation").contains("create_reservation"));
}

#[test]
fn a_result_loses_only_what_the_user_gave() {
    let mut redactor = Redactor::default();
    redactor.learn_from_arguments(&json!({"password": "hunter2", "key": KEY}));
    let result = format!(r#"{{"password":"new","text":"hunter2 {KEY}"}}"#);
    assert_eq!(redactor.given_secrets(&result), result.replace("hunter2", REDACTED));
}

/// One way to spell a text inside another. The bits choose among the spellings of each character.
#[derive(Clone, Copy, Debug)]
enum Layer {
    JsonString(u64),
    UrlValue(u64),
}

impl Layer {
    fn spell(self, text: &str) -> String {
        let (Self::JsonString(bits) | Self::UrlValue(bits)) = self;
        let mut choices = fastrand::Rng::with_seed(bits);
        let mut spelled = String::new();
        for character in text.chars() {
            let mut utf16 = [0; 2];
            let units = character.encode_utf16(&mut utf16).iter();
            let bytes = character.to_string().into_bytes().into_iter();
            let spelling: String = match (self, choices.u8(..8), character) {
                (Self::JsonString(_), 0, _) => units.map(|unit| format!("\\u{unit:04x}")).collect(),
                (Self::JsonString(_), 1, _) => units.map(|unit| format!("\\u{unit:04X}")).collect(),
                (Self::JsonString(_), 2..5, '/') => r"\/".into(),
                (Self::JsonString(_), ..) => {
                    json!(character).to_string().strip_prefix('"').unwrap().strip_suffix('"').unwrap().into()
                }
                (Self::UrlValue(_), 0, _) => bytes.map(|byte| format!("%{byte:02x}")).collect(),
                (Self::UrlValue(_), 1..5, ' ') => "+".into(),
                (Self::UrlValue(_), 2.., plain) if plain.is_ascii_alphanumeric() || "-_~/:@!*".contains(plain) => {
                    plain.into()
                }
                (Self::UrlValue(_), ..) => bytes.map(|byte| format!("%{byte:02X}")).collect(),
            };
            spelled += &spelling;
        }
        spelled
    }

    fn wrap(self, name: &str, value: &str) -> String {
        let (name, value) = (self.spell(name), self.spell(value));
        match self {
            Self::JsonString(_) => format!("\n{{\"a\": \"kept\", \"{name}\": \"{value}\", \"z\": \"kept\"}}"),
            Self::UrlValue(_) => format!("https://h.test/?a=kept&{name}={value}&z=kept"),
        }
    }

    /// With the libraries' decoders, so that a fault in ours cannot hide itself.
    fn unwrap(self, name: &str, text: &str) -> String {
        let members: Value = match self {
            Self::JsonString(_) => serde_json::from_str(text).unwrap(),
            Self::UrlValue(_) => url::form_urlencoded::parse(text.split_once('?').unwrap().1.as_bytes()).collect(),
        };
        assert!(members["a"] == "kept" && members["z"] == "kept", "{text}");
        members[name].as_str().unwrap().to_owned()
    }
}

fn layers() -> impl Strategy<Value = Vec<Layer>> {
    prop::collection::vec(
        prop_oneof![any::<u64>().prop_map(Layer::JsonString), any::<u64>().prop_map(Layer::UrlValue)],
        1..4,
    )
}

/// Stores a message that holds `value` under `name` inside these layers, and reads back what is left of it.
fn round_trip(redactor: &mut Redactor, layers: &[Layer], name: &str, value: &str) -> String {
    let name_at = |depth| if depth == 0 { name } else { "inner" };
    let wrapped =
        layers.iter().enumerate().fold(value.to_owned(), |text, (depth, layer)| layer.wrap(name_at(depth), &text));
    let message: Value = serde_json::from_str(&answered(redactor, 1, &wrapped)).unwrap();
    let text = message["result"]["text"].as_str().unwrap().to_owned();
    layers.iter().enumerate().rfold(text, |text, (depth, layer)| layer.unwrap(name_at(depth), &text))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn a_planted_secret_is_gone_in_any_spelling(
        secret in r#"[a-z][0-9][a-zA-Z0-9 "\\/&=#?%+:;,'{}\[\]<>ñ🔑\n]{6,24}[A-Z]"#,
        name in "password|api_key|contraseña|refreshToken",
        (planted, repeated) in (layers(), layers()),
    ) {
        let mut redactor = Redactor::default();
        prop_assert_eq!(round_trip(&mut redactor, &planted, &name, &secret), "[REDACTED][1]");
        prop_assert_eq!(round_trip(&mut redactor, &repeated, "why", &format!("bad {secret} again")), "bad [REDACTED][1] again");
        let error = repeated.iter().fold(secret.clone(), |text, layer| layer.spell(&text));
        prop_assert_eq!(redactor.text(&format!("it said {error} twice")), "it said [REDACTED] twice");
    }

    #[test]
    fn json_stays_json(noise in r#"("|\\|:|://|@|\?|&|=|\{|\[|\]|'| |--|%22|%|password|pin|1234|secret-1|\[REDACTED\]|ñ){0,16}"#) {
        let mut redactor = Redactor::default();
        redactor.add_secret("secret-1");
        for json in [json!({"a": noise, "token": noise, &noise: 1}), json!([1, noise]), json!(noise)] {
            let clean = stored(&mut redactor, Party::Server, json);
            prop_assert!(serde_json::from_str::<Value>(&clean).is_ok() && !clean.contains("secret-1"), "{}", clean);
        }
        prop_assert!(!redactor.text(&noise).contains("secret-1"));
    }
}
