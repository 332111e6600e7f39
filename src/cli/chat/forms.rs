//! Puts a server's form to the user.

use serde_json::{Map, Value, json};

use super::keyboard::{Input, Purpose};
use super::screen::{Asking, BOLD, FAINT, Screen};
use crate::chat::{Field, Form, yes_or_no};

/// Ctrl-C or Ctrl-D at any of the form's prompts.
struct Cancelled;

/// Gives the result of `elicitation/create`.
pub async fn fill(screen: &Screen, server: &str, form: &Form) -> Value {
    let (server, message) = (screen.brief(server, 60), screen.clean(&form.message).replace('\n', "\n  "));
    if !screen.is_interactive() {
        screen.warn(format!("{server} asks: {message}\n  declined, since piped input cannot be asked"));
        return json!({"action": "decline"});
    }
    if screen.is_editing() {
        screen.note(format!("{server} has a question, which follows this line"));
    }
    let mut asking = screen.take_keyboard().await;
    screen.rest();
    screen.aside(&format!("{BOLD}The server {server} asks:{BOLD:#} {message}\n"));
    match answers(screen, &mut asking, form).await {
        Ok(Some(content)) => json!({"action": "accept", "content": content}),
        Ok(None) => json!({"action": "decline"}),
        Err(Cancelled) => json!({"action": "cancel"}),
    }
}

async fn answers(
    screen: &Screen,
    asking: &mut Asking<'_>,
    form: &Form,
) -> Result<Option<Map<String, Value>>, Cancelled> {
    let opening = if form.fields.is_empty() { "  Accept? [y]es, [n]o: " } else { "  Answer it? [y]es, [n]o: " };
    if !confirm(asking, opening).await? {
        return Ok(None);
    }
    loop {
        let mut content = Map::new();
        for field in &form.fields {
            content.extend(answer(screen, asking, field).await?.map(|value| (field.name.clone(), value)));
        }
        if form.fields.is_empty() || confirm(asking, "  Send these? [y]es, [n]o to change them: ").await? {
            return Ok(Some(content));
        }
    }
}

async fn answer(screen: &Screen, asking: &mut Asking<'_>, field: &Field) -> Result<Option<Value>, Cancelled> {
    if let Some(description) = field.description() {
        screen.aside(&format!("  {FAINT}{}{FAINT:#}\n", screen.brief(description, 1000)));
    }
    for (number, (_, title)) in (1..).zip(&field.choices) {
        screen.aside(&format!("    {number}. {}\n", screen.brief(title, 200)));
    }
    let prompt = format!("  {} ({}): ", screen.brief(field.title(), 100), screen.brief(&field.hint(), 200));
    loop {
        match field.read(&line(asking, &prompt).await?) {
            Ok(value) => return Ok(value),
            Err(fault) => screen.aside(&format!("  {}\n", screen.brief(&fault, 300))),
        }
    }
}

async fn confirm(asking: &mut Asking<'_>, prompt: &str) -> Result<bool, Cancelled> {
    loop {
        if let Some(answer) = yes_or_no(&line(asking, prompt).await?) {
            return Ok(answer);
        }
    }
}

async fn line(asking: &mut Asking<'_>, prompt: &str) -> Result<String, Cancelled> {
    match asking.read(prompt, Purpose::Answer).await {
        Input::Line(line) => Ok(line),
        _ => Err(Cancelled),
    }
}
