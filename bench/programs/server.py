"""Usage: server.py CLIENTS

Prints the loopback port that the kernel gave it, and answers each client with its bytes reversed.
It trusts MSG_WAITALL and a blocking send to transfer everything.
"""

import socket
import sys
import threading
import zlib
from pathlib import Path


def serve(connection: socket.socket) -> None:
    with connection:
        size = int.from_bytes(connection.recv(4, socket.MSG_WAITALL), "big")
        request = connection.recv(size, socket.MSG_WAITALL)
        sent = connection.send(request[::-1])
        Path(f"served-{size}").write_text(f"{len(request)} {sent} {zlib.crc32(request)}\n")


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        print(listener.getsockname()[1], flush=True)
        for _ in range(int(sys.argv[1])):
            threading.Thread(target=serve, args=(listener.accept()[0],)).start()


if __name__ == "__main__":
    main()
