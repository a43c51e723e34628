#!/usr/bin/env python3
"""A TCP device for aye: y allows a prompt, and any other text denies it with that reason.

Usage: tcp_device.py CODE [HOST [PORT]], with the code from `aye pair tcp`.
"""

import json
import queue
import socket
import sys
import threading
from collections.abc import Iterable

Inbox = queue.Queue[tuple[str, str]]


def forward(source: str, lines: Iterable[str], inbox: Inbox) -> None:
    """Put each line in the inbox, then a note that there are no more."""
    for line in lines:
        inbox.put((source, line.strip()))
    inbox.put(("closed", ""))


def main(code: str, host: str = "127.0.0.1", port: str = "9876") -> None:
    connection = socket.create_connection((host, int(port)))

    def send(kind: str, **data: str) -> None:
        connection.sendall(json.dumps({"type": kind, "data": data}).encode() + b"\n")

    inbox: Inbox = queue.Queue()
    for name, lines in ("aye", connection.makefile(encoding="utf-8")), ("keys", sys.stdin):
        threading.Thread(target=forward, args=(name, lines, inbox), daemon=True).start()
    send("pair", pairing_code=code)

    shown = None  # The id of the prompt on screen. An answer must name it.
    for source, line in iter(inbox.get, ("closed", "")):
        if source == "keys":
            if shown and line:
                behavior = "allow" if line == "y" else "deny"
                send("decision", ccbb_request_id=shown, behavior=behavior, message=line)
            continue
        message = json.loads(line)
        kind, data = message["type"], message["data"]
        if kind == "request":
            shown = data["ccbb_request_id"]
            print(f"\n{data['project']}, {data['tool_name']}: {data['summary']}")
            print("y, or a reason to deny: ", end="", flush=True)
        elif kind == "done":
            shown = None
            print(f"\n{data['decision']}")
        elif kind in ("paired", "error"):
            print(data.get("reason", "Paired."))
        elif kind in ("pairing_failed", "session_end"):
            sys.exit(data["reason"])


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
