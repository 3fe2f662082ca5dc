"""Runs one peer in the peers' own environment, whose packages conflict with ours.

Arguments: a socket path, a function in peers.py, and that function's arguments as JSON.
"""

import json
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection, Listener

import peers


def answer(transcribe: peers.Peer, connection: Connection) -> None:
    with connection, suppress(EOFError):
        connection.send(transcribe(*connection.recv()))


if __name__ == "__main__":
    address, name, arguments = sys.argv[1:]
    peer = getattr(peers, name)(**json.loads(arguments))
    with Listener(address, backlog=64) as listener:
        while True:
            threading.Thread(target=answer, args=(peer, listener.accept()), daemon=True).start()
