//! Opens a connection in each manner in which real clients differ from ours. All are legal, so all must work.

use std::sync::atomic::Ordering::Relaxed;

use crate::mcp::apps;
use crate::probe::case::*;
use crate::probe::driver::Reply;

pub const CASE: Case = Case::new(probes::OPENINGS, |session, _| Box::pin(send(session)))
    .only_if(|session| session.has_handshake() && !session.run.lacks_handshake.load(Relaxed))
    .with_own_client();

#[derive(Default)]
struct Opening {
    /// Those of `initialize`.
    params: Value,
    has_id_zero: bool,
    has_version_header: bool,
    opens_stream_first: bool,
    /// Those of `notifications/initialized`.
    initialized_params: Value,
    asks_at_once: bool,
}

struct Habit {
    /// It completes "Sent …, `initialize` got an error", and is the label in the transcript.
    manner: &'static str,
    change: fn(&mut Opening),
}

/// Each is a change to the first client's opening, which has the modes of elicitation and the tools of sampling.
const HABITS: &[Habit] = &[
    Habit {
        manner: "from a client that declares no capabilities, as most official ones do by default",
        change: |opening| opening.params["capabilities"] = json!({}),
    },
    Habit {
        manner: "from a client that declares and announces changes of roots, as the Go client does",
        change: |opening| opening.declare("roots", json!({"listChanged": true})),
    },
    Habit {
        manner: "from a client that declares elicitation with no mode, as those of 2025-06-18 do",
        change: |opening| opening.declare("elicitation", json!({})),
    },
    Habit {
        manner: "from a client that declares `sampling.context`, as the Python client may",
        change: |opening| opening.declare("sampling", json!({"context": {}})),
    },
    Habit {
        manner: "from a client that declares `tasks`, as the Python client may",
        change: |opening| opening.declare("tasks", json!({"list": {}, "cancel": {}, "requests": {}})),
    },
    Habit {
        manner: "from a client that declares an `experimental` capability",
        change: |opening| opening.declare("experimental", json!({"com.example/trial": {"level": 1}})),
    },
    Habit {
        manner: "from a client that declares `extensions`, as hosts with MCP Apps do",
        change: |opening| opening.declare("extensions", apps::host_extensions()),
    },
    Habit {
        manner: "from a client with more in `clientInfo` than a name and a version",
        change: |opening| {
            let icons = json!([{"src": "https://example.invalid/icon.png", "sizes": ["48x48"]}]);
            opening.params["clientInfo"] = json!({
                "name": "mcp-lab test client", "version": "1", "title": "Cliente de prueba ñ",
                "description": "It checks servers.", "websiteUrl": "https://example.invalid/", "icons": icons,
            });
        },
    },
    Habit {
        manner: "from a client whose first id is 0, as that of the TypeScript and Rust clients is",
        change: |opening| opening.has_id_zero = true,
    },
    Habit {
        manner: "from a client that sends the version header with `initialize`, as the Java client does",
        change: |opening| opening.has_version_header = true,
    },
    Habit {
        manner: "from a client that opens its GET stream before `notifications/initialized`, as the Go client does",
        change: |opening| opening.opens_stream_first = true,
    },
    Habit {
        manner: "from a client that gives `notifications/initialized` empty params, as the Go and C# clients do",
        change: |opening| opening.initialized_params = json!({}),
    },
    Habit {
        manner: "in one read with `notifications/initialized`, as every official client may send it",
        change: |opening| opening.asks_at_once = true,
    },
];

/// Each try may cost a process, so the habits are tried one by one only if they fail together.
async fn send(session: &Session) {
    if !session.run.is_first_to(probes::OPENINGS) || works(&session.labelled(probes::ALL_OPENING_HABITS), HABITS).await
    {
        return;
    }
    // If one that is just like the first fails too, no habit is to blame.
    if !works(session, []).await || session.run.processes.get_in_each_others_way() {
        return;
    }
    for habit in HABITS {
        works(&session.labelled(format!("{}{}", probes::HABIT, habit.manner)), [habit]).await;
    }
}

async fn works(session: &Session, habits: impl IntoIterator<Item = &Habit>) -> bool {
    let params = meta::initialize_params(session.revision.as_str(), session.own_capabilities());
    let mut opening = Opening { params, ..Opening::default() };
    for habit in habits {
        (habit.change)(&mut opening);
    }
    let Some(client) = session.another_unopened(json!({})).await else { return false };
    let has_worked = opening.perform(&client).await;
    if session.label == probes::ALL_OPENING_HABITS {
        client.end_session().await;
    } else {
        // A dozen processes must not pile up.
        client.connection().await.close(session.timeout()).await;
    }
    has_worked
}

impl Opening {
    fn declare(&mut self, capability: &str, value: Value) {
        self.params["capabilities"][capability] = value;
    }

    /// Says whether the client got as far as the answer to a request.
    async fn perform(&self, client: &Session) -> bool {
        let mut initialize = client.request(method::INITIALIZE, self.params.clone());
        if self.has_id_zero {
            initialize = initialize.with("id", 0);
        }
        if self.has_version_header && client.revision.has_version_header() {
            initialize = initialize.header(headers::PROTOCOL_VERSION, client.revision.as_str());
        }
        let connection = client.connection().await;
        let opened = initialize.send_first(&connection).await;
        if opened.result().is_none() || client.adopt(&opened).await.is_none() {
            return false;
        }
        if !self.opens_stream_first || !client.is_http() {
            return self.finish(client).await;
        }
        let mut stream = client.get_stream().dispatch(&connection);
        stream.head(HEAD_WAIT).await;
        let has_worked = self.finish(client).await;
        // Only now that later requests have been answered does a missing head count.
        stream.head(HEAD_WAIT).await;
        stream.detach();
        has_worked
    }

    async fn finish(&self, client: &Session) -> bool {
        let initialized = client.notification(method::INITIALIZED, self.initialized_params.clone());
        let has_worked = if self.asks_at_once && client.is_stdio() && !client.run.pace.is_in_lockstep() {
            ask_in_one_write(client, initialized).await
        } else {
            let is_refused = initialized.send_once().await.status.is_some_and(|status| status >= 400);
            !is_refused && is_served(client, &client.plain().send_once().await)
        };
        if has_worked && self.params["capabilities"]["roots"]["listChanged"] == true {
            client.notification(method::ROOTS_CHANGED, Value::Null).send_once().await;
            return is_served(client, &client.plain().send_once().await);
        }
        has_worked
    }
}

async fn ask_in_one_write(client: &Session, initialized: Request) -> bool {
    let lines = [initialized, client.plain()].map(|request| request.message.to_string().into());
    let Some(mut asked) = Pending::send_together(&client.connection().await, &client.label, &lines).pop() else {
        return false;
    };
    asked.settle_or_time_out(client.timeout()).await && is_served(client, &asked.reply)
}

/// The plain request is mostly for the tools, so its result also tells whether a host with apps is offered any.
fn is_served(client: &Session, reply: &Reply) -> bool {
    let Some(result) = reply.result() else { return false };
    client.run.has_shown_apps.fetch_or(List::TOOLS.entries(result).iter().any(apps::is_marked_tool), Relaxed);
    true
}
