"""Each device of a namespace must be a raw one that the server may open, and finds blank."""

from controller.api.resolve.storage import clean_path
from controller.api.runnable.server import CONTAINER_PATH, POD_PATH, Server, source_of
from controller.database.config.tree import namespaces_of, section_of
from controller.model.cluster import ClaimSpec, Volume

_SMALLEST = 2**27  # the least `filesize` that the server takes
_LARGEST = 2**41  # beyond this, the server leaves a device unused


def check_devices(server: Server) -> None:
    for index, namespace in enumerate(namespaces_of(server.config)):
        where = f"{server.namespace_path(index)}.storage-engine.devices"
        engine = section_of(server.config["namespaces"][index], "storage-engine")
        # A cold start reads the shadow, and writes over the device in front of it.
        read_at_start = {pair.split()[-1] for pair in engine.get("devices", ())}
        for pair in engine.get("devices", ()):
            _check_shadow(server, where, pair.split())
        for device in namespace.devices:
            holder = server.holder(device)
            mount, claim = (holder.server, holder.claim) if holder else (None, None)
            if holder and mount and claim and claim.block and mount.path == clean_path(device):
                _check_claim(server, where, holder, claim)
                if device in read_at_start:
                    _check_blank(server, holder, claim)
            elif source_of(holder, "hostPath") is None:
                server.report.error(
                    where,
                    f"{device} is no Block volume of {server.rack.storage_path}; add a "
                    "persistentVolume with volumeMode Block and that aerospike.path, or list a "
                    "file under files",
                )
            elif not server.privileged:
                server.report.warn(
                    where,
                    f"{device} is a device of the host, which only a privileged container may "
                    f"open; set {CONTAINER_PATH}.securityContext.privileged, or use a Block claim",
                )


def _check_shadow(server: Server, where: str, pair: list[str]) -> None:
    claims = [holder.claim for holder in map(server.holder, pair) if holder and holder.claim]
    if len(claims) == 2 and claims[1].size_bytes < claims[0].size_bytes:
        server.report.warn(
            where,
            f"the shadow {pair[1]} is smaller than its device, which stops the server at start; "
            f"raise its size to {claims[0].size}",
        )


def _check_claim(server: Server, where: str, volume: Volume, claim: ClaimSpec) -> None:
    report, security = server.report, server.security
    if claim.size_bytes < _SMALLEST:
        report.warn(
            where, f"volume {volume.name!r} has only {claim.size}; give a device at least 128Mi"
        )
    elif claim.size_bytes > _LARGEST:
        report.warn(
            where,
            f"volume {volume.name!r} has {claim.size}, and the server uses only 2Ti of a device; "
            "split it into several",
        )
    if server.user and not security.get("supplementalGroups"):
        report.warn(
            where,
            f"user {server.user} cannot open a device unless the container runtime hands it over; "
            f"add the nodes' group `disk`, usually 6, to {POD_PATH}.securityContext."
            "supplementalGroups",
        )


def _check_blank(server: Server, volume: Volume, claim: ClaimSpec) -> None:
    named = claim.storage_class or ""
    local = named in server.rack.storage.local_classes or "local" in named.split("-")
    if local and volume.init_method == "none":
        server.report.warn(
            f"{server.volume_path(volume)}.initMethod",
            "is none, and a local disk that is not blank stops the server with 'not an Aerospike "
            "device but not erased'; set it to dd or blkdiscardWithHeaderCleanup",
        )
