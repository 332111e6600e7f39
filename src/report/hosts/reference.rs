//! The limits themselves: `--list --only hosts`, `--explain` and the page in the manual.

use serde_json::{Value, json};

use crate::report::kit::{Block, Document, Role, Shape, Table, Text, markdown};
use crate::rules::hosts::{Host, Limit, Reach};

pub fn list_text(hosts: &[&Host]) -> String {
    let limits = hosts.iter().flat_map(|host| &host.limits);
    let width = limits.clone().map(|limit| limit.id.len()).max().unwrap_or(0);
    limits.map(|limit| format!("{:width$}  {:23}  {}\n", limit.id, limit.effect.to_string(), limit.says)).collect()
}

pub fn list_json(hosts: &[&Host]) -> Value {
    let of_host = |host: &&Host| json!({"host": host.id, "title": host.title, "version": host.version});
    json!({
        "version": 1,
        "hosts": hosts.iter().map(of_host).collect::<Value>(),
        "limits": hosts.iter().flat_map(|host| &host.limits).map(fields).collect::<Value>(),
    })
}

pub fn fields(limit: &Limit) -> Value {
    json!({
        "id": limit.id,
        "effect": limit.effect,
        "reach": limit.reach,
        "says": limit.says,
        "fix": limit.fix,
        "version": limit.version,
        "observed": limit.observed,
        "confidence": limit.confidence,
        "sources": limit.sources,
        "example": serde_json::from_str::<Value>(&limit.example).ok(),
    })
}

/// `sentence` makes a line of words with backticks.
pub fn explain(limit: &Limit, sentence: fn(&str) -> Text) -> Document {
    let facts =
        [("Effect", &effect(limit)), ("Limit", &limit.says), ("Fix", &limit.fix), ("Grounds", &limit.grounds())];
    let mut facts = Vec::from(facts.map(|(name, words)| (Text::from(name), sentence(words))));
    facts.extend(limit.sources.iter().map(|source| ("Source".into(), Text::from(source).linked(source))));
    facts.push(("Example".into(), Text::code(&limit.example)));
    Document { lead: vec![Block::Facts(facts)], ..Document::new(Text::code(&limit.id)) }
}

pub fn list_markdown(hosts: &[&Host]) -> String {
    let mut document = Document::new("Hosts and their limits");
    document.lead.push(Block::prose(
        "Written by `mcp-lab conform --list --only hosts --format markdown`. `mcp-lab conform --explain LIMIT` adds a \
         limit's sources and an example. A limit is observed if that release was run against a server built to trip \
         it. The others were only read, in documents, code or public reports.",
    ));
    let columns = [
        ("Host", Shape::Prose),
        ("Name for --host", Shape::Word),
        ("Holds for", Shape::Prose),
        ("Limits", Shape::Number),
        ("Observed", Shape::Number),
    ];
    let overview = |host: &&Host| {
        let observed = host.limits.iter().filter(|limit| limit.observed).count();
        let [limits, observed] = [host.limits.len(), observed].map(|count| count.to_string().into());
        [Text::from(&host.title), Text::code(&host.id), Text::from(&host.version), limits, observed]
    };
    document.lead.push(Block::Table(Table::new(columns, hosts.iter().map(overview))));
    for host in hosts {
        let columns = ["Limit", "Effect", "What happens", "Fix", "Grounds"].map(|heading| (heading, Shape::Prose));
        let mut blocks = Vec::from_iter(introduction(host).map(Block::prose));
        blocks.push(Block::Table(Table::new(columns, host.limits.iter().map(row))));
        document.add(Role::Chapter, &host.title, blocks);
    }
    markdown::render(&document)
}

fn introduction(host: &Host) -> Option<String> {
    let is_opt_in = !host.is_usual() && !host.is_shared();
    let sentences = [
        is_opt_in.then(|| "A report leaves this mode out unless it is asked for.".to_owned()),
        host.includes.as_ref().map(|other| format!("The limits of `{other}` hold here too.")),
        host.api.as_ref().map(|api| format!("The tools that it sends must also pass `{api}`.")),
    ];
    let sentences: Vec<_> = sentences.into_iter().flatten().collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn row(limit: &Limit) -> [Text; 5] {
    let link = limit.sources.iter().find(|source| source.starts_with("https://"));
    let id = Text::code(&limit.id).linked(link.map_or("", String::as_str));
    [id, effect(limit).into(), Text::marked(&limit.says), Text::marked(&limit.fix), limit.grounds().into()]
}

fn effect(limit: &Limit) -> String {
    match limit.reach {
        Reach::Usual => limit.effect.to_string(),
        Reach::Common => format!("{}; shown only when asked for", limit.effect),
        Reach::Intended => format!("{}, as the author meant; never a failure", limit.effect),
    }
}
