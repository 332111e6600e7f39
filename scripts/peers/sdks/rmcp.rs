//! A minimal server on rmcp. README.md in this folder explains its flags.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{ServerCapabilities, ServerConfig};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, ServiceExt, schemars, tool, tool_handler, tool_router};
use tokio::net::TcpListener;

#[derive(Clone)]
struct Sample;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Arguments {
    sample_word: String,
}

#[tool_router]
impl Sample {
    #[tool(description = "Gives a sample.", annotations(read_only_hint = true, open_world_hint = false))]
    fn sample_tool(&self, Parameters(arguments): Parameters<Arguments>) -> String {
        arguments.sample_word
    }

    #[tool(description = "Takes a while.", annotations(read_only_hint = true, open_world_hint = false))]
    async fn slow_tool(&self) -> String {
        tokio::time::sleep(Duration::from_millis(600)).await;
        "A sample.".into()
    }
}

#[tool_handler]
impl ServerHandler for Sample {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    if has("--http") {
        return listen().await;
    }
    Sample.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

async fn listen() -> Result<(), Box<dyn Error>> {
    let config = StreamableHttpServerConfig::default().with_legacy_session_mode(!has("--stateless"));
    let service = StreamableHttpService::new(|| Ok(Sample), Arc::new(LocalSessionManager::default()), config);
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}/mcp", listener.local_addr()?);
    loop {
        let (stream, _) = listener.accept().await?;
        let service = TowerToHyperService::new(service.clone());
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

fn has(flag: &str) -> bool {
    std::env::args().any(|argument| argument == flag)
}
