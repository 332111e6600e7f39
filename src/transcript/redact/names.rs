//! What a name says about the value under it.

/// In rising order. Each level hides all that the one before it hides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suspicion {
    #[default]
    None,
    /// As `key`: a value that looks random.
    Faint,
    /// As `token`: a UUID too.
    Slight,
    /// As `pwd` or `clave`: a value that looks like a password too.
    Likely,
    /// As `pin`: a few digits too.
    Code,
    /// As `password` or `api_key`: any text.
    Sure,
    /// The user named it: anything, and all that it holds.
    Named,
}

/// Where a name stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// A member of a JSON object, which is usually plain data.
    Member,
    /// A header, an option, a variable or part of a URL, where `token` and `key` more often mean a credential.
    Setting,
}

/// A longer name is a sentence.
const LONGEST: usize = 80;

#[derive(Clone, Debug, Default)]
pub struct Names {
    /// The letters of the names that the user gave. Digits are dropped, as in the built-in names, so `pin1` hides
    /// `pin2` too: it is safer to hide too much.
    added: Vec<String>,
}

impl Names {
    pub fn add(&mut self, name: &str) {
        self.added.push(words_of(name).replace(' ', ""));
    }

    /// The highest suspicion of any word in a description, as in `Password input field`.
    pub fn judge_words_of(&self, description: &str) -> Suspicion {
        let words = description.split(' ').take(8).map(|word| self.judge(word, Place::Member));
        words.chain([self.judge(description, Place::Member)]).max().unwrap_or_default()
    }

    pub fn judge(&self, name: &str, place: Place) -> Suspicion {
        if name.len() > LONGEST || (self.added.is_empty() && !has_stem(name)) {
            return Suspicion::None;
        }
        let words = words_of(name);
        if self.added.iter().any(|added| added.chars().eq(words.chars().filter(|c| *c != ' '))) {
            return Suspicion::Named;
        }
        match (judge_words(&words, place), place) {
            (Suspicion::Faint, Place::Setting) => Suspicion::Slight,
            (Suspicion::Slight, Place::Setting) => Suspicion::Likely,
            (suspicion, _) => suspicion,
        }
    }
}

/// Whether it names a fact about a thing, as `id` or `expires_at` does, and not the thing itself.
pub fn is_descriptive(name: &str) -> bool {
    words_of(name).rsplit(' ').next().is_some_and(describes)
}

/// Whether it names something that a person makes up, and that need not look random.
pub fn speaks_of_password(name: &str) -> bool {
    words_of(name).split(' ').any(|word| is_password(word) || matches!(word, "clave" | "pwd" | "pin" | "nip" | "otp"))
}

/// In lower case and without accents, parted by spaces: `X-APIKey2` gives `x api key`.
fn words_of(name: &str) -> String {
    let mut words = String::with_capacity(name.len() + 4);
    let (mut previous, mut letters) = (' ', name.chars().filter(|c| !is_combining_accent(*c)).peekable());
    while let Some(letter) = letters.next() {
        let ends_capitals = previous.is_uppercase() && letters.peek().is_some_and(|next| next.is_lowercase());
        let starts_word =
            !previous.is_alphabetic() || (letter.is_uppercase() && (previous.is_lowercase() || ends_capitals));
        if letter.is_alphabetic() {
            if starts_word && !words.is_empty() {
                words.push(' ');
            }
            words.extend(letter.to_lowercase().map(without_accent));
        }
        previous = letter;
    }
    words
}

fn is_combining_accent(letter: char) -> bool {
    ('\u{300}'..='\u{36f}').contains(&letter)
}

fn without_accent(letter: char) -> char {
    match letter {
        'á' => 'a',
        'é' => 'e',
        'í' => 'i',
        'ó' => 'o',
        'ú' | 'ü' => 'u',
        'ñ' => 'n',
        other => other,
    }
}

/// English puts the thing last (`db_password`, `password_hint`) and Spanish first (`clave_api`, `tipo_clave`).
fn judge_words(words: &str, place: Place) -> Suspicion {
    let mut words: Vec<_> = words.split(' ').filter(|word| !matches!(*word, "de" | "del" | "la")).collect();
    while words.len() > 1 && words.last().is_some_and(|word| is_qualifier(word)) {
        words.pop();
    }
    let (Some(&first), Some(&last)) = (words.first(), words.last()) else { return Suspicion::None };
    let is_switch = matches!(first, "no" | "is" | "has" | "use" | "require" | "requires" | "show" | "allow" | "max");
    let is_fact_about_secret = describes(last) && !(is_password(first) && is_owner(last));
    if words.len() > 1 && (is_switch || is_fact_about_secret || describes_in_spanish(first)) {
        return Suspicion::None;
    }
    let mut highest = Suspicion::None;
    for (index, word) in words.iter().enumerate() {
        let before = index.checked_sub(1).map_or("", |index| words[index]);
        let after = words.get(index + 1).copied().unwrap_or_default();
        let word = singular(word);
        let suspicion = match credential(word, before, after, place) {
            // As `clave_producto`.
            Suspicion::Likely if !after.is_empty() => Suspicion::Faint,
            suspicion if after.is_empty() || leads_in_spanish(word) => suspicion,
            Suspicion::Sure if is_password(word) => Suspicion::Likely,
            Suspicion::Sure if word == "token" => Suspicion::Sure,
            suspicion => suspicion.min(Suspicion::Slight),
        };
        highest = highest.max(suspicion);
    }
    highest
}

/// A quick test that rules out most names: whether it has three letters of a word that [`credential`] knows.
fn has_stem(name: &str) -> bool {
    let mut window = [0; 3];
    for byte in name.bytes() {
        window = [window[1], window[2], byte.to_ascii_lowercase()];
        match &window {
            b"tok" | b"key" | b"pas" | b"sec" | b"aut" | b"coo" | b"red" | b"jwt" | b"bea" | b"pin" | b"nip"
            | b"otp" | b"cvv" | b"cvc" | b"lav" | b"pat" | b"sid" | b"nid" | b"sig" | b"cod" | b"ras" | b"nha" => {
                return true;
            }
            [_, b'p', b'w'] => return true,
            _ => {}
        }
    }
    false
}

/// What one word says, given its neighbours.
fn credential(word: &str, before: &str, after: &str, place: Place) -> Suspicion {
    match word {
        "token" | "key" | "clave" | "llave" if is_harmless_kind(before) || is_harmless_kind(after) => Suspicion::None,
        "token" if is_kind_of_token(before) && after.is_empty() => Suspicion::Sure,
        "token" | "clave" | "llave" if is_kind_in_spanish(after) => Suspicion::Sure,
        "key" | "clave" if is_kind_of_key(before) => Suspicion::Sure,
        "pass" | "pwd" | "pw" | "clave" if is_owner(before) || is_owner(after) => Suspicion::Sure,
        "phrase" if matches!(before, "pass" | "seed" | "recovery") => Suspicion::Sure,
        "word" if before == "pass" => Suspicion::Sure,
        "verifier" if before == "code" => Suspicion::Sure,
        "authorization" | "credential" | "credencial" | "credenciale" | "secreto" | "jwt" | "bearer" => Suspicion::Sure,
        "pin" | "nip" | "otp" | "totp" | "cvv" | "cvc" => Suspicion::Code,
        "pass" | "pwd" | "pw" | "clave" | "cookie" | "autorizacion" => Suspicion::Likely,
        "token" | "auth" | "llave" | "jsessionid" | "phpsessid" => Suspicion::Slight,
        "key" => Suspicion::Faint,
        "pat" if after.is_empty() => Suspicion::Faint,
        "sig" | "signature" | "code" if place == Place::Setting && after.is_empty() => Suspicion::Faint,
        _ if is_password(word) || word.ends_with("secret") => Suspicion::Sure,
        // Words that are run together, as in `APIKEY`.
        _ => match (word.strip_suffix("token"), word.strip_suffix("key")) {
            (Some(kind), _) => credential("token", kind, after, place),
            (_, Some(kind)) if is_kind_of_key(kind) || kind.ends_with("api") => Suspicion::Sure,
            _ => Suspicion::None,
        },
    }
}

fn singular(word: &str) -> &str {
    if word.ends_with("ss") { word } else { word.strip_suffix('s').unwrap_or(word) }
}

fn is_password(word: &str) -> bool {
    word.contains("pass")
        && ["password", "passwd", "passphrase", "passcode"].iter().any(|ending| word.ends_with(ending))
        || matches!(word, "contrasena" | "contrasenia" | "senha")
}

fn leads_in_spanish(word: &str) -> bool {
    matches!(word, "contrasena" | "contrasenia" | "clave" | "llave" | "secreto" | "credencial" | "credenciale")
}

fn is_listed(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// A word that may follow a credential's name without changing its meaning, as in `api_key_value`.
fn is_qualifier(word: &str) -> bool {
    is_listed(
        word,
        "value valor string str text plain raw hex base b pem json header list hash old new current confirm
         confirmation repeat prod dev",
    )
}

fn describes(word: &str) -> bool {
    is_listed(
        singular(word),
        "id name type kind url uri link endpoint server file path dir folder env var hint length count size limit usage
         policy method mode format algorithm scope label title description prompt placeholder field message error
         statu state at date time expiry expire ttl required enabled supported stdin symbol address mint hash prefix
         version arn user username email domain question",
    ) || describes_in_spanish(word)
}

fn describes_in_spanish(word: &str) -> bool {
    is_listed(word, "nombre tipo pista longitud archivo ruta fecha")
}

fn is_harmless_kind(word: &str) -> bool {
    is_listed(
        singular(word),
        "progress page next prev previous continuation pagination cursor sync resume resumption cancellation
         idempotency public cache sort partition foreign object routing dedupe surrogate websocket socket palabra
         publica primaria foranea pagina file project issue item document record row node component message space",
    )
}

fn is_kind_of_token(word: &str) -> bool {
    is_listed(
        word,
        "access refresh auth oauth api bearer session id secret private personal security csrf xsrf jwt bot github gh
         gitlab slack discord telegram npm hf notion vault",
    )
}

fn is_kind_of_key(word: &str) -> bool {
    is_listed(word, "api access secret private signing encryption master license subscription auth")
}

fn is_kind_in_spanish(word: &str) -> bool {
    is_listed(word, "api acceso secreta secreto privada maestra sesion autenticacion autorizacion refresco")
}

/// A word that says whose password it is, or which, as in `db_pass`.
fn is_owner(word: &str) -> bool {
    is_listed(
        word,
        "db bd user admin root smtp mail email ftp mysql redis wifi login new old usuario nueva actual anterior",
    )
}
