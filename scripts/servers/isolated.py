"""One run, inside the namespaces that try_servers.py makes: starts the server if it is one for HTTP, then `conform`."""

import json
import socket
import subprocess
import sys
import time

START_SECONDS = 90
COULD_NOT_RUN = 2


def comes_to_listen(server: subprocess.Popen[bytes], port: int) -> bool:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return True
        time.sleep(0.1)
    return False


def main() -> int:
    ip, port, plan = sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3])
    subprocess.run([ip, "link", "set", "lo", "up"], check=True)
    if "server" not in plan:
        return subprocess.call(plan["conform"])
    # Its stdin stays open, because some servers exit when that closes, whatever their transport.
    with subprocess.Popen(plan["server"], stdin=subprocess.PIPE, stdout=sys.stderr) as server:
        try:
            if not comes_to_listen(server, port):
                print(f"try-servers: nothing came to listen on port {port}", file=sys.stderr)
                return COULD_NOT_RUN
            status = subprocess.call(plan["conform"])
            if server.poll() is not None:
                print(f"try-servers: the server ended during the run, with {server.returncode}", file=sys.stderr)
            return status
        finally:
            server.kill()


if __name__ == "__main__":
    sys.exit(main())
