"""A stdio server on the Python SDK's MCP Apps, which offers every client the same.

`--helper` adds a tool that is for the app alone.
"""

import sys

from mcp.server.apps import Apps, ResourceCsp, ResourcePermissions
from mcp.server.mcpserver import MCPServer
from mcp_types import ToolAnnotations

PAGE = "ui://tides/chart.html"
READ_ONLY = ToolAnnotations(read_only_hint=True, open_world_hint=False)
apps = Apps()


@apps.tool(resource_uri=PAGE, annotations=READ_ONLY)
def show_tides(port: str) -> str:
    """Shows today's tides."""
    return f"High water at {port} is at noon."


if "--helper" in sys.argv:

    @apps.tool(resource_uri=PAGE, visibility=["app"], annotations=READ_ONLY)
    def poll_level() -> str:
        """Gives the chart the latest level."""
        return "1.5 m"


apps.add_html_resource(
    PAGE,
    "<!DOCTYPE html><title>Tides</title><canvas></canvas>",
    csp=ResourceCsp(connect_domains=["https://tides.example.com"]),
    permissions=ResourcePermissions(geolocation={}),
    prefers_border=True,
)
MCPServer("tides", version="1.0.0", log_level="CRITICAL", extensions=[apps]).run()
