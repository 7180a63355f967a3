"""The soak's short cut for sweeps must tell the operator just what the wire would."""

from unittest import mock

from controller.database.client.replies import missing_commands, read_facts
from tests.sandbox.asd.info import answer
from tests.soak.dial import Dialler
from tests.soak.history import play
from tests.soak.script import MOST_STEPS, random_script


def test_no_cache_hides_a_change_in_a_server():
    read, compared = Dialler._read, []

    def read_twice(dialler, server, commands):
        facts, cached = read(dialler, server, commands), server.replies
        server.replies = {}
        replies = {command: answer(server, command) for command in commands}
        replies |= {command: answer(server, command) for command in missing_commands(replies)}
        compared.append((facts, read_facts(replies)))
        server.replies = cached
        return facts

    with mock.patch.object(Dialler, "_read", read_twice):
        for seed in range(6):
            assert play(random_script(seed, MOST_STEPS)).violation is None
    assert compared
    assert [pair for pair in compared if pair[0] != pair[1]] == []
