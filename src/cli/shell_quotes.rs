//! Notices when a shell of Windows has read quotes otherwise than the user meant.

use super::output;
use crate::jsonrpc::parse_within_limits;
use crate::sys::lang::tell;

pub fn warn_if_misread() {
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    // What follows `--` is the server's business.
    let ours: Vec<_> = words.take_while(|word| word != "--").collect();
    if let Some(advice) = advice(&ours).filter(|_| cfg!(windows)) {
        output::warn(advice);
    }
}

fn advice(words: &[String]) -> Option<String> {
    let opens_quote = |word: &String| word.starts_with('\'') || word.contains("='");
    if words.iter().any(|word| has_json_without_quotes(word)) {
        Some(tell!(
            "the shell seems to have dropped the double quotes of the JSON; in cmd write \"key:={{\\\"a\\\":1}}\", \
             or in any shell put the arguments in a file and give --arguments FILE",
            "parece que el shell quitó las comillas dobles del JSON; en cmd escriba \"clave:={{\\\"a\\\":1}}\", \
             o en cualquier shell guarde los argumentos en un archivo y use --arguments ARCHIVO"
        ))
    } else if words.iter().any(opens_quote) && words.iter().any(|word| word.ends_with('\'')) {
        Some(tell!(
            "single quotes reached mcp-lab as text, as they do in cmd; there, write double quotes",
            "las comillas simples llegaron a mcp-lab como texto, como ocurre en cmd; allí, escriba comillas dobles"
        ))
    } else {
        None
    }
}

fn has_json_without_quotes(word: &str) -> bool {
    let word = word.trim_matches('\'');
    let (json, is_marked) = word.split_once(":=").map_or((word, false), |(_, json)| (json, true));
    let is_meant_as_json = json.starts_with('{') || (is_marked && json.starts_with('['));
    is_meant_as_json && !json.contains('"') && parse_within_limits(json).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn advice_on(line: &str) -> String {
        advice(&line.split(' ').map(str::to_owned).collect::<Vec<_>>()).unwrap_or_default()
    }

    #[test]
    fn each_way_of_misreading_has_its_advice() {
        for line in ["--tools '*'", "--tools='*'", "'title=Weekly planning'", "title='a b'"] {
            assert!(advice_on(line).contains("single quotes"), "{line}");
        }
        for line in ["filter:={open:true}", "'edits:=[{a:b}]'", "--arguments {open:true}"] {
            assert!(advice_on(line).contains(r#"in cmd write "key:={\"a\":1}""#), "{line}");
        }
    }

    #[test]
    fn what_arrived_as_it_was_meant_gets_none() {
        assert_eq!(advice_on(r#"--tools * by=O'Hara ids:=[1,2] all:={} f:={"a":'} text={name} [::1]:80"#), "");
    }
}
