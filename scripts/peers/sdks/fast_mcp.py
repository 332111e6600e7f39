"""A minimal server on FastMCP 2, 3 or 4. README.md in this folder explains its flags."""

from fastmcp import FastMCP  # type: ignore[import-not-found]
from python_common import fill, has, listen

server = FastMCP("sample")
fill(server)
if has("--http"):
    listen(server.http_app(stateless_http=has("--stateless")))
else:
    # With its banner it would look for a newer release.
    server.run(show_banner=False)
