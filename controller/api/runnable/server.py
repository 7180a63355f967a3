"""One rack's server as these checks see it: its config, its volumes and who it runs as."""

from msgspec import Struct

from controller.api.report import Report
from controller.api.resolve.mounts import is_under
from controller.api.resolve.storage import clean_path
from controller.database.config.tree import Config, section_of
from controller.model.cluster import Cluster, Json, Rack, Volume

POD_PATH = "spec.podSpec"
CONTAINER_PATH = f"{POD_PATH}.aerospikeContainer"


class Server(Struct, frozen=True, kw_only=True):
    cluster: Cluster
    rack: Rack
    config_path: str  # where the manifest states the rack's config
    report: Report

    @property
    def config(self) -> Config:
        return self.rack.config

    @property
    def service(self) -> Config:
        return section_of(self.config, "service")

    @property
    def security(self) -> Json:
        """The security context in force: the container's over the pod's."""
        pod = self.rack.pod
        return {**(pod.security_context or {}), **(pod.server.security_context or {})}

    @property
    def user(self) -> int:
        """The user id, which is root's in the server's images."""
        return int(self.security.get("runAsUser", 0))

    @property
    def privileged(self) -> bool:
        return bool(self.security.get("privileged"))

    def holder(self, path: str) -> Volume | None:
        """Return the innermost volume that is attached at or above `path`, whatever its mode."""
        holders = {
            volume.server.path: volume
            for volume in self.rack.storage.volumes
            if volume.server and is_under(clean_path(path), volume.server.path)
        }
        return holders[max(holders, key=len)] if holders else None

    def volume_path(self, volume: Volume) -> str:
        return f"{self.rack.storage_path}.volumes[{self.rack.storage.volumes.index(volume)}]"

    def namespace_path(self, index: int) -> str:
        return f"{self.config_path}.namespaces[{index}]"

    def warn(self, setting: str, message: str) -> None:
        """Warn of a setting of the config, named from the config's root."""
        self.report.warn(f"{self.config_path}.{setting}", message)


def source_of(volume: Volume | None, kind: str) -> Json | None:
    """Return the volume's settings if its source is of this kind, such as `emptyDir`."""
    return (volume.source or {}).get(kind) if volume else None
