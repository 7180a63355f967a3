"""Who the server runs as, and the settings that ask more of the kernel than a container gets."""

from controller.api.runnable.server import CONTAINER_PATH, POD_PATH, Server
from controller.database.config.tree import section_of
from controller.resources.claims import is_block

_USUAL_OPEN_FILE_LIMIT = 2**19  # systemd's, which containerd 2 passes on
# The kernel settings that each pod has for itself.
_POD_SYSCTLS = ("kernel.shm", "kernel.msg", "kernel.sem", "kernel.domainname", "fs.mqueue.")


def check_privileges(server: Server) -> None:
    if server.report.intact(POD_PATH):
        _check_containers(server)
        _check_pod(server)
        _check_user_switch(server)
        _check_tuning(server)


def _check_containers(server: Server) -> None:
    """The init container has the server's security context, unless it has one of its own."""
    pod, report = server.rack.pod, server.report
    contexts = {CONTAINER_PATH: pod.server.security_context or {}}
    if pod.init.security_context:
        contexts[f"{POD_PATH}.aerospikeInitContainer"] = pod.init.security_context
    for path, own in contexts.items():
        in_force = {**(pod.security_context or {}), **own}
        where = f"{path if 'runAsNonRoot' in own else POD_PATH}.securityContext.runAsNonRoot"
        if in_force.get("runAsNonRoot") and "runAsUser" not in in_force:
            report.warn(
                where,
                "the server's image runs as root, so the kubelet refuses to start it unless the "
                "platform assigns a user, as OpenShift does; set runAsUser beside this",
            )
        elif in_force.get("runAsNonRoot") and in_force["runAsUser"] == 0:
            report.error(where, "contradicts runAsUser 0, which is root; choose another user")
        if own.get("privileged") and own.get("allowPrivilegeEscalation") is False:
            report.error(
                f"{path}.securityContext.allowPrivilegeEscalation",
                "cannot be false in a privileged container; remove one of the two",
            )


def _check_pod(server: Server) -> None:
    own = _POD_SYSCTLS if server.rack.pod.host_network else (*_POD_SYSCTLS, "net.")
    for index, sysctl in enumerate(server.security.get("sysctls", ())):
        if not sysctl["name"].replace("/", ".").startswith(own):
            server.report.warn(
                f"{POD_PATH}.securityContext.sysctls[{index}].name",
                "belongs to the whole node, so the kubelet refuses the pod; set it on the node",
            )
    for volume in () if server.privileged else server.rack.storage.volumes:
        shared = volume.server and volume.server.mount_propagation == "Bidirectional"
        if shared and not is_block(volume):
            server.report.error(
                f"{server.volume_path(volume)}.aerospike",
                "Bidirectional propagation needs a privileged container; use HostToContainer",
            )
    if server.rack.pod.termination_grace_seconds == 0:
        server.report.warn(
            f"{POD_PATH}.terminationGracePeriodSeconds",
            "leaves no time to flush, so the server is killed with its last writes; remove it",
        )


def _check_user_switch(server: Server) -> None:
    """The server switches to `user` and `group` after our script has made its directories."""
    for key, field in (("user", "runAsUser"), ("group", "runAsGroup")):
        name = server.service.get(key)
        if name is None or (name == "root" and not server.security.get(field)):
            continue
        if server.user:
            effect = f"with 'insufficient privileges' unless the container has that {key} already"
        elif key == "user":
            effect = "unless the image has that user, and it may write to what root has made"
        else:
            continue
        server.warn(
            f"service.{key}",
            f"stops the server {effect}; remove it, and set {field} in {POD_PATH}.securityContext",
        )


def _check_tuning(server: Server) -> None:
    service, privileged = server.service, f"{CONTAINER_PATH}.securityContext.privileged"
    for index, namespace in enumerate(server.config["namespaces"]):
        if section_of(namespace, "index-type").get("type") == "flash" and not server.privileged:
            server.warn(
                f"namespaces[{index}].index-type",
                "flash stops the server at start unless it may tune the kernel, or the node has "
                "vm.dirty_bytes=16777216, vm.dirty_background_bytes=1, vm.dirty_expire_centisecs=1 "
                f"and vm.dirty_writeback_centisecs=10; set those, or {privileged}",
            )
    bound = section_of(server.config, "network", "service").get("addresses")
    may_pin = bound and server.privileged and server.rack.pod.host_network
    if service.get("auto-pin", "none") != "none" and not may_pin:
        server.warn(
            "service.auto-pin",
            "tunes the node's network card, and stops a server that cannot; remove it, or set "
            f"hostNetwork and {privileged}, and name the card in network.service.addresses",
        )
    if service.get("enforce-best-practices"):
        server.warn(
            "service.enforce-best-practices",
            "stops the server on a node whose kernel is not tuned for it, as in huge pages and "
            "swappiness; tune the nodes first, or remove it to have the findings only logged",
        )
    if service.get("proto-fd-max", 0) > _USUAL_OPEN_FILE_LIMIT:
        server.warn(
            "service.proto-fd-max",
            f"is above {_USUAL_OPEN_FILE_LIMIT}, the open-file limit of many container runtimes, "
            "and the server stops at start if it exceeds theirs; lower it, or check the nodes",
        )
