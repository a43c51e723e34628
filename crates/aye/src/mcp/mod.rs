//! `aye mcp`: a thin client of the daemon, on standard input and output. The daemon treats it as the
//! agent, so it could not answer or pair even if it had a tool for that.

mod tools;

use aye_daemon::Client;
use aye_os::Home;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use self::tools::{TOOLS, Tool};

pub const HELP: &str = "\
Claude Code runs this, once you have added it.

Examples:
  claude mcp add --scope user aye -- aye mcp
  aye mcp    # by hand, it waits for JSON-RPC on standard input";

struct Server {
    client: Client,
    camera: bool,
}

pub fn run(home: &Home) -> anyhow::Result<()> {
    let config: aye_config::Config = aye_config::load(&home.config_file())?;
    let server = Server { client: Client::new(home), camera: config.robot.mcp_camera };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let served = runtime.block_on(async {
        server.serve(rmcp::transport::stdio()).await?.waiting().await?;
        Ok(())
    });
    runtime.shutdown_background();
    served
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("aye", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let offered = TOOLS.iter().filter(|tool| self.camera || !tool.uses_camera);
        Ok(ListToolsResult::with_all_items(offered.map(Tool::listing).collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = TOOLS.iter().find(|tool| tool.name == call.name);
        let tool = tool.ok_or(ErrorData::invalid_params("there is no such tool", None))?;
        let (client, arguments) = (self.client.clone(), call.arguments.unwrap_or_default());
        let ask = move || anyhow::Ok(client.call(&(tool.request)(arguments.into())?)?);
        let reply: anyhow::Result<Value> =
            tokio::task::spawn_blocking(ask).await.unwrap_or_else(|error| Err(error.into()));
        let text = |text: String| vec![ContentBlock::text(text)];
        Ok(match reply {
            Ok(Value::String(jpeg)) if tool.uses_camera => {
                CallToolResult::success(vec![ContentBlock::image(jpeg, "image/jpeg")])
            }
            Ok(reply) if reply["ok"] == false => CallToolResult::error(text(reply.to_string())),
            Ok(reply) => CallToolResult::success(text(reply.to_string())),
            Err(error) => CallToolResult::error(text(error.to_string())),
        }
        .into())
    }
}
