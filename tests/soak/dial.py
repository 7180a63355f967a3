"""Connections to the simulated servers, in memory, for the operator's own info client."""

import asyncio
import errno

from controller.database.replies import missing_commands, read_facts
from tests.sandbox.asd.info import answer
from tests.soak.clock import now

_HEADER_SIZE = 8
_CHANGES = ("set-config", "recluster", "quiesce", "roster-set", "tip", "services-alumni-reset")


class Dialler:
    def __init__(self, site, link):
        self._site, self._link = site, link
        self._looked_at = None
        self._read_facts = {}  # by server, with the state that they were read in
        self._last_facts = {}  # by address

    async def __call__(self, protocol, host):
        server = await self._reach(host)
        transport = _Transport(protocol, lambda commands: self._serve(server, commands))
        protocol.connection_made(transport)
        return transport

    async def facts_of(self, over_the_wire, endpoint, commands, timeout):
        """Answer a sweep with no connection, and read the replies only if they may be new.

        Whatever is out of the ordinary takes the wire, as do all other commands.
        """
        server = self._site.kubelets.server_at(endpoint.host)
        if server is None or server.frozen or not server.listening or endpoint.logins:
            facts = await over_the_wire(endpoint, commands, timeout)
        else:
            self._look()
            facts = self._read(server, commands)
        if self._last_facts.get(endpoint.host) != facts:
            self._last_facts[endpoint.host] = facts
            self._link.activity += 1
        return facts

    def _read(self, server, commands):
        mesh = server.mesh
        mesh.advance()
        state = mesh.revision, server.migrate_allowed, int(mesh.now - server.started_at), commands
        read_in, facts = self._read_facts.get(server, (None, None))
        if read_in != state:
            replies = {command: answer(server, command) for command in commands}
            replies |= {command: answer(server, command) for command in missing_commands(replies)}
            facts = read_facts(replies)
            self._read_facts[server] = state, facts
        return facts

    async def _reach(self, host):
        server = self._site.kubelets.server_at(host)
        if self._site.kubelets.is_dark(host) or (server and server.frozen):
            await asyncio.Future()  # until the client gives up
        if server is None or not server.listening:
            raise ConnectionRefusedError(errno.ECONNREFUSED, "refused")
        self._look()
        return server

    def _look(self):
        if self._looked_at != now():
            self._looked_at = now()
            self._site.oracle.look()

    def _serve(self, server, commands):
        """None if the connection breaks."""
        server.mesh.advance()
        # All are offered a recluster, in an order that varies. Only the principal's is a write.
        cluster = server.forming or server.cluster
        ignored = commands == ["recluster:"] and not (cluster and cluster.members[0] is server)
        if ignored or not commands[0].startswith(_CHANGES):
            return {command: answer(server, command) for command in commands}
        if (fate := self._link.fate_of_write()) == "refused":
            return None
        replies = {command: answer(server, command) for command in commands}
        self._site.trace.note("operator", f"{server.node_id}: {replies}")
        return replies if self._link.wrote(fate) else None


class _Transport(asyncio.Transport):
    def __init__(self, protocol, serve):
        super().__init__()
        self._protocol, self._serve = protocol, serve
        self._closed = False

    def write(self, data):
        replies = self._serve(data[_HEADER_SIZE:].decode().splitlines())
        if replies is None:
            self.close()
            return
        body = "".join(f"{command}\t{reply}\n" for command, reply in replies.items()).encode()
        self._protocol.data_received(data[:2] + len(body).to_bytes(6, "big") + body)

    def is_closing(self):
        return self._closed

    def close(self):
        if not self._closed:
            self._closed = True
            self._protocol.connection_lost(None)

    abort = close
