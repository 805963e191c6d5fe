"""A TCP proxy in front of one of the tests' own database servers, which drops its connections on demand."""

import socket
import threading
from contextlib import suppress
from math import inf

from analytics.databases.address import parse_address


class Proxy:
    """Forwards `url` to the server of `database_url`, until the server has sent `remaining_bytes` more bytes."""

    def __init__(self, database_url):
        self.server_port, self.remaining_bytes, self.sockets = parse_address(database_url).port, inf, []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = database_url.replace(f":{self.server_port}", f":{self.listener.getsockname()[1]}")
        threading.Thread(target=self._accept_clients, daemon=True).start()

    def _accept_clients(self):
        with suppress(OSError):
            while client := self.listener.accept()[0]:
                if self.remaining_bytes <= 0:
                    client.close()
                    continue
                server = socket.create_connection(("127.0.0.1", self.server_port))
                self.sockets += [client, server]
                for arguments in ((client, server, False), (server, client, True)):
                    threading.Thread(target=self._forward_bytes, args=arguments, daemon=True).start()

    def _forward_bytes(self, source, destination, is_counted):
        with suppress(OSError):
            while block := source.recv(4096):
                self.remaining_bytes -= len(block) * is_counted
                if self.remaining_bytes <= 0:
                    self.drop_connections()
                destination.sendall(block)
            destination.shutdown(socket.SHUT_WR)

    def drop_connections(self):
        """End every connection, and refuse new ones until `remaining_bytes` is set again."""
        self.remaining_bytes = 0
        for connection in self.sockets:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.sockets.append(self.listener)
        self.drop_connections()
        for connection in self.sockets:
            connection.close()
