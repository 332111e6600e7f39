//! The words in a name or a description.

const FILLERS: [&str; 20] = [
    "a", "an", "the", "of", "to", "for", "in", "on", "by", "and", "or", "with", "from", "is", "be", "as", "all",
    "this", "that", "if",
];
const CREATING: [&str; 18] = [
    "create",
    "add",
    "new",
    "make",
    "write",
    "insert",
    "register",
    "save",
    "init",
    "open",
    "start",
    "plan",
    "put",
    "upload",
    "crear",
    "agregar",
    "registrar",
    "nuevo",
];
const DELETING: [&str; 30] = [
    "delete", "remove", "drop", "destroy", "clear", "purge", "erase", "rm", "cancel", "move", "rename", "archive",
    "close", "trash", "eliminar", "borrar", "cancelar", "mover", "wipe", "clean", "prune", "unlink", "truncate",
    "discard", "elimina", "borra", "vaciar", "vacía", "limpiar", "limpia",
];
const OTHER_VERBS: [&str; 14] = [
    "get", "list", "read", "show", "find", "search", "update", "set", "edit", "fetch", "view", "listar", "obtener",
    "buscar",
];

/// In lower case and in the singular, so that `roomIds`, `room_id` and `Room-ID` have the same words.
pub fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let (mut word, mut follows_lower_case) = (String::new(), false);
    for character in text.chars().chain([' ']) {
        let ends_word = !character.is_alphanumeric() || (character.is_uppercase() && follows_lower_case);
        if ends_word && !word.is_empty() {
            words.push(singular(std::mem::take(&mut word)));
        }
        if character.is_alphanumeric() {
            word.extend(character.to_lowercase());
        }
        follows_lower_case = character.is_lowercase();
    }
    words
}

/// The words that say what a name or a description is about.
pub fn subjects(text: &str) -> Vec<String> {
    let mut words = split(text);
    words.retain(|word| ![&FILLERS[..], &CREATING, &DELETING, &OTHER_VERBS].iter().any(|list| list.contains(&&**word)));
    words
}

pub fn has_any(words: &[String], wanted: &[&str]) -> bool {
    words.iter().any(|word| wanted.contains(&word.as_str()))
}

pub fn speaks_of_creating(words: &[String]) -> bool {
    has_any(words, &CREATING)
}

/// Moving counts, since the thing is then gone from where it was.
pub fn speaks_of_deleting(words: &[String]) -> bool {
    has_any(words, &DELETING)
}

fn singular(mut word: String) -> String {
    if word.len() > 4 && word.ends_with("ies") {
        word.replace_range(word.len() - 3.., "y");
    } else if ["ches", "shes", "xes", "sses"].iter().any(|ending| word.ends_with(ending)) {
        word.truncate(word.len() - 2);
    } else if word.len() > 2 && word.ends_with('s') && !["ss", "us", "is"].iter().any(|ending| word.ends_with(ending)) {
        word.pop();
    }
    word
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_name_has_the_same_words() {
        for name in ["roomIds", "room_id", "Room-ID", "ROOM ID"] {
            assert_eq!(split(name), ["room", "id"], "{name}");
        }
        assert_eq!(subjects("list_all_entities_and_branches"), ["entity", "branch"]);
        assert_eq!(split("status"), ["status"]);
    }
}
