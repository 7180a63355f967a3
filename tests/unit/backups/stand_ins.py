"""Stand-ins for a cluster's info ports and for absctl. The real ones run in tests/e2e."""

import asyncio
import json
import sys
from pathlib import Path

from controller.job.back_up import back_up
from controller.job.meter import Meter
from controller.job.restore import restore
from controller.model.orders import (
    BackupOptions,
    BackupOrder,
    Connection,
    Location,
    RestoreOptions,
    RestoreOrder,
    Seed,
)

# A record is a line. `script.json` says what the cluster has, and how absctl misbehaves.
ABSCTL = """
import json, os, pathlib, sys, time
here = pathlib.Path(__file__).parent
script, report = json.loads((here / "script.json").read_text()), {"s-index-read": 0, "udf-read": 0}
with open(here / "calls", "a") as calls:
    print(json.dumps(sys.argv[1:]), file=calls)
(here / "gogc").write_text(os.environ.get("GOGC", ""))
if sys.argv[1] == "backup":
    print("Version 3.1", *script["records"], sep="\\n", flush=True)
    report["records-read"] = len(script["records"])
else:
    records = sys.stdin.read().splitlines()[1:]
    with open(here / "written", "a") as written:
        print(*records, sep="\\n", file=written)
    report |= {"records-read": len(records), "inserted-records": len(records)}
time.sleep(script["seconds"])
if script["error"]:
    sys.exit("2026/01/01 ERROR failed to execute error=" + script["error"])
print(json.dumps({"msg": sys.argv[1] + " report", **report, **script["report"]}), file=sys.stderr)
"""


class Rig:
    """Two nodes on loopback, an absctl, and a directory for backups."""

    def __init__(self, directory: Path):
        self.directory, self.store = directory, directory / "store"
        self.folder = self.store / "nightly"
        self.store.mkdir()
        self.program = directory / "absctl"
        self.program.write_text(f"#!{sys.executable} -SE{ABSCTL}")
        self.program.chmod(0o755)
        self.script = {"records": ["a", "b", "c"], "seconds": 0, "error": "", "report": {}}
        self.namespace = {
            "objects": 0,
            "master_objects": 0,
            "non_expirable_objects": 0,  # as on a server whose nsup has not run
            "effective_replication_factor": 2,
            "nsup-period": 0,
            "data_used_bytes": 0,
            "data_total_bytes": 2**30,
            "storage-engine.stop-writes-used-pct": 70,
            "evicted_objects": 0,
        }
        self.statistics = {"cluster_size": 2, "uptime": 1000}
        self.expected_size, self._next_id = 2, 1000

    async def listen(self):
        self.servers = [await asyncio.start_server(self._serve, "127.0.0.1") for _ in range(2)]
        self.ports = [server.sockets[0].getsockname()[1] for server in self.servers]

    async def back_up(self, kind="Full", source="shop/demo", id=None, **options):
        self._next_id += 1000
        order = BackupOrder(
            id=id or str(self._next_id),
            kind=kind,
            source=source,
            options=BackupOptions(**options),
            **self._places(),
        )
        return await back_up(order, str(self.program), Meter(), lambda _: None)

    async def restore(self, **options):
        order = RestoreOrder(options=RestoreOptions(**options), **self._places())
        return await restore(order, str(self.program), Meter())

    @property
    def calls(self):
        return [json.loads(line) for line in self._lines("calls")]

    @property
    def written(self):
        return [line for line in self._lines("written") if line]

    @property
    def files(self):
        found = (path for path in self.folder.rglob("*") if path.is_file())
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in found}

    def _lines(self, name):
        path = self.directory / name
        return path.read_text().splitlines() if path.exists() else []

    def _places(self):
        (self.directory / "script.json").write_text(json.dumps(self.script))
        seeds = (Seed(host="127.0.0.1", port=self.ports[0]),)
        return {
            "connection": Connection(seeds=seeds, size=self.expected_size),
            "location": Location(kind="directory", bucket=str(self.store), folder="nightly"),
        }

    async def _serve(self, reader, writer):
        port = writer.get_extra_info("sockname")[1]
        [other] = set(self.ports) - {port}
        replies = {
            "node": f"{port:X}",
            "service-clear-std": f"127.0.0.1:{port}",
            "peers-clear-std": f"1,{other},[[{other:X},,[127.0.0.1]]]",
            "cluster-stable": "ABC",
            "namespaces": "test",
            "sets": "ns=test:set=users:objects=0;",
            "statistics": ";".join(f"{k}={v}" for k, v in self.statistics.items()),
            "namespace/test": ";".join(f"{k}={v}" for k, v in self.namespace.items()),
        }
        header = await reader.readexactly(8)
        commands = (await reader.readexactly(int.from_bytes(header[2:]))).decode().splitlines()
        body = "".join(f"{c}\t{replies[c.partition(':')[0]]}\n" for c in commands).encode()
        writer.write(header[:2] + len(body).to_bytes(6) + body)
        writer.close()
