//! The tasks extension on rmcp. README.md in this folder lists the tools.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{
    CallToolResponse, CallToolResult, CancelTaskParams, ClientCapabilities, ContentBlock, CreateTaskResult,
    GetTaskParams, GetTaskResult, ServerCapabilities, ServerConfig, UpdateTaskParams,
};
use rmcp::service::RequestContext;
use rmcp::task_manager::{TaskContext, TaskExit, TaskManager, TaskOptions};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt, schemars, tool, tool_handler, tool_router};
use serde_json::json;
use tokio::net::TcpListener;

type Context = RequestContext<RoleServer>;
type Answer = Result<CallToolResponse, ErrorData>;

#[derive(Clone, Default)]
struct Tasks(TaskManager);

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Wait {
    #[schemars(range(max = 600_000))]
    ms: Option<u64>,
}

#[tool_router]
impl Tasks {
    #[tool(description = "Waits for a while.", annotations(read_only_hint = true, open_world_hint = false))]
    async fn slow(&self, Parameters(wait): Parameters<Wait>, context: Context) -> Answer {
        let ms = wait.ms.unwrap_or(300);
        let waited = async move {
            tokio::time::sleep(Duration::from_millis(ms)).await;
            said(format!("Waited {ms} ms."))
        };
        if !takes_tasks(&context) {
            return Ok(waited.await.into());
        }
        self.start(&context, |task| async move {
            task.set_status_message("Waiting.");
            tokio::select! {
                result = waited => Ok(result),
                () = task.cancelled() => Err(TaskExit::Cancelled),
            }
        })
    }

    #[tool(description = "Runs only as a task.", annotations(read_only_hint = true, open_world_hint = false))]
    fn must_be_task(&self, context: Context) -> Answer {
        self.start(&context, |_| async { Ok(said("Done.".into())) })
    }

    #[tool(
        description = "Asks for a name, and greets with it.",
        annotations(read_only_hint = true, open_world_hint = false)
    )]
    fn asks(&self, context: Context) -> Answer {
        if context.client_capabilities().is_none_or(|declared| declared.elicitation.is_none()) {
            let needed = ClientCapabilities::builder().enable_elicitation().enable_tasks().build();
            return Err(ErrorData::missing_required_client_capability(needed));
        }
        self.start(&context, |task| async move {
            let form = json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
            let params = json!({"mode": "form", "message": "What is your name?", "requestedSchema": form});
            let question = serde_json::from_value(json!({"method": "elicitation/create", "params": params}));
            let answer = task.request_input("name", question.expect("the question is well formed")).await?;
            Ok(said(format!("Hello, {}!", answer["content"]["name"].as_str().unwrap_or("stranger"))))
        })
    }

    #[tool(description = "Always fails.", annotations(read_only_hint = true, open_world_hint = false))]
    fn breaks(&self, context: Context) -> Answer {
        let error = ErrorData::internal_error("The shelf fell.", None);
        if takes_tasks(&context) { self.start(&context, |_| async { Err(error.into()) }) } else { Err(error) }
    }

    #[tool(description = "Always refuses.", annotations(read_only_hint = true, open_world_hint = false))]
    fn refuses(&self, context: Context) -> Answer {
        let refusal = CallToolResult::error(vec![ContentBlock::text("Not today.")]);
        if takes_tasks(&context) { self.start(&context, |_| async { Ok(refusal) }) } else { Ok(refusal.into()) }
    }

    #[tool(description = "Never runs as a task.", annotations(read_only_hint = true, open_world_hint = false))]
    fn plain(&self) -> String {
        "Plain.".into()
    }

    fn start<Work>(&self, context: &Context, work: impl FnOnce(TaskContext) -> Work) -> Answer
    where
        Work: Future<Output = Result<CallToolResult, TaskExit>> + Send + 'static,
    {
        if !takes_tasks(context) {
            let needed = ClientCapabilities::builder().enable_tasks().build();
            return Err(ErrorData::missing_required_client_capability(needed));
        }
        let task = self.0.spawn(TaskOptions::new().with_poll_interval_ms(100), |task| Box::pin(work(task)));
        Ok(CallToolResponse::Task(CreateTaskResult::new(task)))
    }
}

#[tool_handler]
impl ServerHandler for Tasks {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tasks().build())
    }

    async fn get_task(&self, request: GetTaskParams, _: Context) -> Result<GetTaskResult, ErrorData> {
        self.0.get_task(&request.task_id).map(GetTaskResult::new)
    }

    async fn update_task(&self, request: UpdateTaskParams, _: Context) -> Result<(), ErrorData> {
        self.0.update_task(&request.task_id, request.input_responses)
    }

    async fn cancel_task(&self, request: CancelTaskParams, _: Context) -> Result<(), ErrorData> {
        self.0.cancel_task(&request.task_id)
    }
}

fn takes_tasks(context: &Context) -> bool {
    context.client_capabilities().is_some_and(|declared| declared.supports_tasks())
}

fn said(text: String) -> CallToolResult {
    CallToolResult::success(vec![ContentBlock::text(text)])
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    if std::env::args().any(|argument| argument == "--http") {
        return listen().await;
    }
    Tasks::default().serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

async fn listen() -> Result<(), Box<dyn Error>> {
    let tasks = Tasks::default();
    let sessions = Arc::new(LocalSessionManager::default());
    let service =
        StreamableHttpService::new(move || Ok(tasks.clone()), sessions, StreamableHttpServerConfig::default());
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}/mcp", listener.local_addr()?);
    loop {
        let (stream, _) = listener.accept().await?;
        let service = TowerToHyperService::new(service.clone());
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}
