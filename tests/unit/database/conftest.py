import asyncio

import pytest

from controller.database.client.info import Endpoint


@pytest.fixture
async def serve():
    """Starts loopback nodes. `answer(commands)` gives their replies, or the raw bytes to send."""
    servers, conversations = [], set()

    async def start(answer, host="127.0.0.1"):
        async def converse(reader, writer):
            conversations.add(asyncio.current_task())
            try:
                size = int.from_bytes((await reader.readexactly(8))[2:])
                commands = (await reader.readexactly(size)).decode().splitlines()
                reply = await answer(commands)
                if not isinstance(reply, bytes):
                    pairs = zip(commands, reply, strict=True)
                    body = "".join(f"{command}\t{value}\n" for command, value in pairs).encode()
                    reply = b"\x02\x01" + len(body).to_bytes(6) + body
                writer.write(reply)
            except asyncio.CancelledError:
                pass  # the test is over
            finally:
                writer.close()

        servers.append(await asyncio.start_server(converse, host, 0))
        return Endpoint(host, servers[-1].sockets[0].getsockname()[1])

    yield start
    for task in conversations:
        task.cancel()
    for server in servers:
        server.close()
    await asyncio.gather(*conversations)
