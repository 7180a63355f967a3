"""`aerospike-operator run`."""

import argparse
import asyncio
import contextlib
import hashlib
import signal
import socket
import sys
import uuid
from collections.abc import Callable

import structlog

from controller.admission import server as webhook
from controller.admission.deletion_guard import install_deletion_guard
from controller.admission.reviewer import Reviewer
from controller.admission.rotation import CertificateRotation
from controller.cli.errors import CommandError
from controller.cli.log_format import configure_logging
from controller.cli.run_flags import add_flags, in_pod
from controller.model.dialect import DIALECTS
from controller.plan.state.picture import Policy
from controller.reconcile.leader import lead
from controller.reconcile.observe.backups import BackupCaches
from controller.reconcile.observe.caches import Caches, decode_pod
from controller.reconcile.observe.manifest import clusters_resource
from controller.reconcile.one_pass import OperatorContext
from controller.resources.job import released_image
from informers.client import NAME, ApiError, Client, KubernetesError
from informers.events import EventRecorder
from informers.health import WatchHealth, why_restart, why_stale
from informers.lease import Lease
from informers.resource import PODS
from metrics.server import serve

# Past the default 2 s for a webhook, so a slow lookup refuses no edit, and inside a strict 10 s.
LOOKUP_DEADLINE = 3.0
# How long a busy thread keeps the event loop waiting, after each of the loop's system calls.
SWITCH_INTERVAL = 0.001

log = structlog.get_logger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    add_flags(parser)


def execute(args: argparse.Namespace) -> int:
    if args.webhook_certificate_secret and not args.webhook_configuration:
        raise CommandError("--webhook-certificate-secret needs --webhook-configuration")
    configure_logging(as_json=args.log_format == "json", level=args.log_level)
    sys.setswitchinterval(SWITCH_INTERVAL)
    try:
        asyncio.run(_run(args))
    except* (KubernetesError, CommandError) as group:
        raise CommandError(str(_first(group))) from None
    return 0


async def _run(args: argparse.Namespace) -> None:
    stop, synced = asyncio.Event(), asyncio.Event()
    watches: list[WatchHealth] = []
    running = asyncio.current_task()
    assert running is not None

    def on_signal() -> None:
        # Before the caches have synced there is no work to finish.
        stop.set() if synced.is_set() else running.cancel()

    def why_unready() -> str:
        if stop.is_set():
            return "it is stopping"
        if not synced.is_set():
            return "the caches have not synced"
        if keeper and not keeper.ready:
            return "the API server cannot verify the webhook's certificate"
        return why_stale(watches, [w for each in caches.clusters.values() for w in each.watches])

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, on_signal)
    with contextlib.suppress(asyncio.CancelledError):
        async with contextlib.AsyncExitStack() as stack:
            client = await Client.connect(args.kubeconfig, args.context)
            stack.push_async_callback(client.close)
            keeper = _keeper(args, client)
            await _listen(
                stack,
                "metrics",
                args.metrics_bind_address,
                lambda host, port: serve(host, port, why_unready, lambda: why_restart(watches)),
            )
            tasks = await stack.enter_async_context(asyncio.TaskGroup())
            # First of all, since an operator that fails to start is the likeliest to be removed.
            tried = asyncio.Event()
            guarding = install_deletion_guard(client.side_channel(deadline=LOOKUP_DEADLINE), tried)
            stack.callback((guard := tasks.create_task(guarding)).cancel)
            await tried.wait()
            groups = args.api_groups or await _installed_groups(client, args.namespace)
            caches = Caches(client, [DIALECTS[g] for g in groups], args.namespace, args.selector)
            backups = BackupCaches(client, groups, args.namespace, args.selector)
            for work in (caches.run(), *(informer.run() for informer in backups.informers)):
                stack.callback(tasks.create_task(work).cancel)
            await caches.wait_synced()
            for informer in backups.informers:
                await informer.wait_synced()
                watches += informer.watches
            watches += caches.watches
            if keeper:
                stack.callback(tasks.create_task(keeper.run()).cancel)
                judge = Reviewer(client.side_channel(deadline=LOOKUP_DEADLINE), caches)
                await _listen(
                    stack,
                    "webhook",
                    args.webhook_bind_address,
                    lambda host, port: webhook.serve(host, port, keeper.tls, judge.findings),
                )
            synced.set()
            log.info("caches synced", server=client.server, groups=list(groups))
            operator = await _surroundings(args, client, caches, backups, guard.done)
            await lead(operator, _lease(args, client), args.workers, stop)
            if keeper:
                # The lease is free by now, but the API server calls until the Service drops us.
                await asyncio.sleep(args.shutdown_delay)


async def _listen(
    stack: contextlib.AsyncExitStack,
    what: str,
    where: tuple[str, int],
    server: Callable[[str, int], contextlib.AbstractAsyncContextManager[int]],
) -> None:
    host, port = where
    try:
        port = await stack.enter_async_context(server(host, port))
    except OSError as error:
        raise CommandError(
            f"cannot listen on {host}:{port} ({error.strerror}); "
            f"choose another --{what}-bind-address"
        ) from None
    log.info(f"serving {what}", address=f"{host}:{port}")


def _keeper(args: argparse.Namespace, client: Client) -> CertificateRotation | None:
    if not args.webhook_configuration:
        return None
    return CertificateRotation(
        client.side_channel(),  # a standby writes the certificate too
        args.webhook_configuration,
        client.default_namespace,
        args.webhook_certificate_secret or f"{args.webhook_configuration}-tls",
        supplied=bool(args.webhook_certificate_secret),
    )


async def _installed_groups(client: Client, namespaces: list[str]) -> list[str]:
    installed = []
    for group, dialect in DIALECTS.items():
        try:
            await client.list(clusters_resource(dialect), next(iter(namespaces), ""), limit=1)
        except ApiError as error:
            if error.status != 404:
                raise
        else:
            installed.append(group)
    if not installed:
        raise CommandError(
            "the AerospikeCluster CRD is not installed; "
            "run `aerospike-operator crds | kubectl apply -f -`"
        )
    return installed


async def _own_image(client: Client) -> str:
    """Return the image of this pod, however it was installed, or else that of this release."""
    if in_pod():
        with contextlib.suppress(ApiError):
            pod = decode_pod(await client.get(PODS, client.default_namespace, socket.gethostname()))
            ours = (each.image for each in pod.spec.containers if each.name == "operator")
            return str(next(ours, pod.spec.containers[0].image))
    return released_image()


async def _surroundings(
    args: argparse.Namespace,
    client: Client,
    caches: Caches,
    backups: BackupCaches,
    protects: Callable[[], bool],
) -> OperatorContext:
    return OperatorContext(
        client=client,
        caches=caches,
        recorder=EventRecorder(client, NAME),
        policy=Policy(
            unschedulable_timeout=args.unschedulable_timeout, scale_down_delay=args.scale_down_delay
        ),
        resync=args.resync_period,
        operator_namespace=client.default_namespace if in_pod() else "",
        backups=backups,
        protects=protects,
        job_image=args.job_image or await _own_image(client),
    )


def _lease(args: argparse.Namespace, client: Client) -> Lease | None:
    if not args.leader_elect:
        return None
    groups = sorted(args.api_groups) if 0 < len(args.api_groups or ()) < len(DIALECTS) else []
    share = ",".join((*groups, *sorted(set(args.namespace)), args.selector))
    suffix = f"-{hashlib.sha256(share.encode()).hexdigest()[:10]}" if share else ""
    namespace = args.lease_namespace or client.default_namespace
    identity = f"{socket.gethostname()}_{uuid.uuid4()}"
    return Lease(client, namespace, args.lease_name or NAME + suffix, identity)


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
