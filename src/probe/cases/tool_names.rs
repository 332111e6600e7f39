//! Calls a tool that does not exist, none at all, and a real one in another case or with arguments that are no object.

use crate::probe::case::*;
use crate::schema::generate::Style;

pub const CASE: Case = Case::new("tool-names", |session, context| Box::pin(send(session, context)));

async fn send(session: &Session, context: &Context) {
    let (offer, tools) = (context.offer(), context.tools());
    let Some(listed) = offer.get(List::TOOLS).filter(|listed| listed.is_served || session.declares("tools")) else {
        return;
    };
    let mut all = vec![json!({"name": ABSENT, "arguments": {}}), json!({"arguments": {}})];
    if let Some(tool) = tools.quick.first() {
        all.push(json!({"name": tool.name(), "arguments": "not an object"}));
        // Only a whole list shows that the other spelling is not the name of another tool.
        let spellings = [tool.name().to_ascii_uppercase(), tool.name().to_ascii_lowercase()];
        if listed.is_complete
            && let Some(name) = spellings.iter().find(|name| !listed.names().contains(name.as_str()))
        {
            all.push(json!({"name": name, "arguments": call_params(tool, Style::Full, &tools.clues)["arguments"]}));
        }
    }
    send_all(all.into_iter().map(|params| session.request(method::TOOLS_CALL, params))).await;
}
