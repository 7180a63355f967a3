"""Connections to the simulated servers, in memory, for the operator's own info client."""

import asyncio
import errno
import functools
import traceback

from controller.database.client.replies import missing_commands, read_facts
from tests.sandbox.asd.info import answer
from tests.sandbox.asd.session import Session
from tests.soak.clock import now

_HEADER_SIZE = 8
_INFO = 1  # the type of a message; the other one is for logins
_OPERATOR_ADDRESS = "127.251.0.1"
_CHANGES = ("set-config", "recluster", "quiesce", "roster-set", "tip", "services-alumni-reset")


class Dialler:
    def __init__(self, site, link):
        self._site, self._link = site, link
        self._looked_at = None
        self._read_facts = {}  # by server, with the state and the replies that they are of
        self._last_facts = {}  # by address

    async def __call__(self, protocol, host):
        server = await self._reach(host)
        session = Session(server, _OPERATOR_ADDRESS)
        transport = _Transport(protocol, functools.partial(self._serve, session))
        protocol.connection_made(transport)
        return transport

    async def facts_of(self, over_the_wire, endpoint, commands, timeout):
        """Fail the history on an error that the operator would only log."""
        try:
            return await self._facts_of(over_the_wire, endpoint, commands, timeout)
        except Exception:
            self._site.trace.fail("exception", traceback.format_exc())
            raise

    async def _facts_of(self, over_the_wire, endpoint, commands, timeout):
        """Answer a sweep with no connection, and read the replies only if they may be new.

        Whatever is out of the ordinary takes the wire, as do all other commands.
        """
        server = self._site.kubelets.server_at(endpoint.host)
        ordinary = server and server.listening and not server.frozen and not endpoint.logins
        if not ordinary or server.config.find("security"):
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
        state = mesh.revision, server.migrate_allowed, commands
        read_in, before, facts = self._read_facts.get(server, (None, None, None))
        if read_in != state:
            replies = {command: answer(server, command) for command in commands}
            replies |= {command: answer(server, command) for command in missing_commands(replies)}
            facts = facts if replies == before else read_facts(replies)
            self._read_facts[server] = state, replies, facts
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

    def _serve(self, session, kind, body):
        """Return the body of the reply, or None if the connection breaks."""
        if kind != _INFO:
            return session.answer_security(body)
        server, commands = session.server, body.decode().splitlines()
        server.mesh.advance()
        # All are offered a recluster, in an order that varies. Only the principal's is a write.
        cluster = server.forming or server.cluster
        ignored = commands == ["recluster:"] and not (cluster and cluster.members[0] is server)
        if ignored or not commands[0].startswith(_CHANGES):
            return session.answer_info(body)
        if (fate := self._link.fate_of_write()) == "refused":
            return None
        reply = session.answer_info(body)
        replies = dict(line.partition("\t")[::2] for line in reply.decode().splitlines())
        self._site.trace.note("operator", f"{server.node_id}: {replies}")
        return reply if self._link.wrote(fate) else None


class _Transport(asyncio.Transport):
    def __init__(self, protocol, serve):
        super().__init__({"sockname": (_OPERATOR_ADDRESS, 0)})
        self._protocol, self._serve = protocol, serve
        self._closed = False

    def write(self, data):
        body = self._serve(data[1], data[_HEADER_SIZE:])
        if body is None:
            self.close()
            return
        self._protocol.data_received(data[:2] + len(body).to_bytes(6, "big") + body)

    def is_closing(self):
        return self._closed

    def close(self):
        if not self._closed:
            self._closed = True
            self._protocol.connection_lost(None)

    abort = close
