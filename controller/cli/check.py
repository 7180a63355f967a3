"""`check NAME`: can an application on this machine use the cluster, and if not, why?"""

import argparse
import getpass
import os
import sys
from pathlib import Path

from rich.console import Group, RenderableType
from rich.text import Text

from controller.cli.advertised import servers_in_status
from controller.cli.errors import CommandError
from controller.cli.output import print_json
from controller.cli.overview import overview_of
from controller.cli.reachability import Application, Attempt, Verdict, examine
from controller.cli.run_flags import positive_duration
from controller.cli.target import Target, add_target_arguments, run_on_target
from controller.cli.terminal import coloured, open_console, plain_table, print_trimmed
from controller.database.client.info import Login
from controller.database.client.peers import Address, Route, Server
from controller.database.client.tls import TlsError, client_context

PASSWORD_VARIABLE = "AEROSPIKE_PASSWORD"


def configure(parser: argparse.ArgumentParser) -> None:
    add_target_arguments(parser)
    add = parser.add_argument
    add(
        "--seed",
        action="append",
        type=host_and_port,
        metavar="HOST:PORT",
        help="the application's seed; may be repeated (default: the addresses in status)",
    )
    add("--alternate", action="store_true", help='as a client with "use services alternate"')
    add(
        "--timeout",
        type=positive_duration,
        default=2.0,
        metavar="DURATION",
        help="for each connection (default: 2s)",
    )
    login = parser.add_mutually_exclusive_group().add_argument
    login("--user", help=f"its password is read from {PASSWORD_VARIABLE}, or asked for")
    login("--pki", action="store_true", help="log in as the user that --tls-certfile names")
    add("--tls", action="store_true", help="implied by the other --tls flags")
    add("--tls-name", metavar="NAME", help="in the seed's certificate (default: from status)")
    add("--tls-cafile", metavar="FILE", help="default: the system's authorities")
    add("--tls-certfile", metavar="FILE", help="the client's certificate")
    add("--tls-keyfile", metavar="FILE", help="its key")


def execute(args: argparse.Namespace) -> int:
    paths = {"cafile": args.tls_cafile, "certfile": args.tls_certfile, "keyfile": args.tls_keyfile}
    files = {key: path for key, path in paths.items() if path}
    route = Route(tls=bool(args.tls or args.tls_name or files), alternate=args.alternate)
    try:
        authorities, certificate, key = map(_read, paths.values())
        tls = client_context(authorities or b"", certificate, key) if route.tls else None
    except TlsError as error:
        raise CommandError(str(error)) from None
    login = _login(args)

    async def check(target: Target) -> int:
        known = servers_in_status(target.document.get("status", {}), target.dialect, route)
        app = Application(
            route=route,
            timeout=args.timeout,
            login=login,
            tls=tls,
            tls_name=args.tls_name or next((s.tls_name for s in known if s.tls_name), ""),
            tls_files=files,
        )
        size = overview_of(target.document, target.dialect).desired_pods
        verdict = await examine(app, args.seed or _seeds(target, known, route), known, size=size)
        if args.output == "json":
            print_json(verdict)
        else:
            print_trimmed(open_console(), draw(verdict, with_seeds=bool(args.seed)))
        return 0 if verdict.ok else 1

    return run_on_target(args, check)


def host_and_port(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not host.strip("[]") or not port.isdecimal() or not 0 < int(port) < 65536:
        raise argparse.ArgumentTypeError(f"{text!r} is not HOST:PORT, such as db.example.com:3000")
    return host.strip("[]"), int(port)


def draw(verdict: Verdict, *, with_seeds: bool) -> RenderableType:
    table = plain_table("POD", "NODE ID", "ADDRESS", "RESULT")
    for attempt in verdict.seeds if with_seeds else ():
        table.add_row("(seed)", "-", attempt.address, _result(attempt))
    for server in verdict.servers:
        who = (server.pod or "-", server.node_id or "-")
        for attempt in server.addresses:
            table.add_row(*who, attempt.address, _result(attempt))
        if not server.addresses:
            table.add_row(*who, "-", "no address known" if server.node_id else "no server running")
    return Group(table, "", *conclusions(verdict))


def conclusions(verdict: Verdict) -> list[str]:
    running = [server for server in verdict.servers if server.node_id]
    expected = max(verdict.expected_servers, len(running))
    if verdict.client_error:
        lines = [f"The aerospike client could not connect: {verdict.client_error}."]
    else:
        seen = sum(server.seen_by_client for server in running)
        lines = [f"The aerospike client connected, and sees {seen} of {expected} servers."]
    failed = [attempt for server in running for attempt in server.addresses if attempt.error]
    missing = [server.pod or server.node_id for server in running if not server.usable]
    if any("login" in attempt.error for attempt in (*verdict.seeds, *failed)):
        lines.append(f"Log in with --user and {PASSWORD_VARIABLE}, or with --pki.")
    elif failed:
        lines.append(
            f"Advertised, but not usable from here: {', '.join(a.address for a in failed)}"
        )
        lines.append(
            "A client must reach every server directly. Run it where these addresses are routed, "
            "or advertise others with spec.aerospikeNetworkPolicy."
        )
    elif missing and not verdict.client_error:
        lines.append(f"The seed gives no address for {', '.join(missing)}.")
    if down := expected - len(running):
        lines.append(f"No server runs in {down} of {expected} pods; `status` says why.")
    return lines


def _result(attempt: Attempt) -> Text:
    return coloured("ok", "green") if attempt.reachable else coloured(attempt.error, "red")


def _seeds(target: Target, known: list[Server], route: Route) -> list[Address]:
    if not any(server.node_id for server in known):
        raise CommandError(f"{target} has no running server; see `status {target.name}`")
    if route.alternate and not any(server.addresses for server in known):
        # An acko.io status lists no alternate addresses, but any server can tell them.
        known = servers_in_status(target.document["status"], target.dialect, Route(tls=route.tls))
    if seeds := list(dict.fromkeys(address for server in known for address in server.addresses)):
        return seeds
    other = "leave out the TLS flags" if route.tls else "add --tls"
    raise CommandError(
        f"the status of {target} lists no {'TLS' if route.tls else 'clear-text'} address; "
        f"{other}, or name one with --seed"
    )


def _login(args: argparse.Namespace) -> Login | None:
    if args.pki:
        if not args.tls_certfile:
            raise CommandError("--pki needs --tls-certfile and --tls-keyfile")
        return Login("the certificate's user")
    if not args.user:
        return None
    if password := os.environ.get(PASSWORD_VARIABLE):
        return Login(args.user, password)
    if not sys.stdin.isatty():
        raise CommandError(f"set {PASSWORD_VARIABLE} to the password of {args.user}")
    return Login(args.user, getpass.getpass(f"Password of {args.user}: "))


def _read(path: str | None) -> bytes | None:
    try:
        return Path(path).read_bytes() if path else None
    except OSError as error:
        raise CommandError(f"cannot read {path}: {error.strerror}") from None
