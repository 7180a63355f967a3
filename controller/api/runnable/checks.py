"""Runs every check on each distinct pair of a config and a storage section."""

from controller.api.manifest.cluster import ClusterSpec
from controller.api.report import Report
from controller.api.resolve.racks import CONFIG_PATH, rack_path
from controller.api.runnable.devices import check_devices
from controller.api.runnable.keys import check_keys
from controller.api.runnable.privileges import check_privileges
from controller.api.runnable.reach import check_reach
from controller.api.runnable.room import check_room
from controller.api.runnable.server import Server
from controller.api.runnable.writing import check_writing
from controller.model.cluster import Cluster


def check_runnable(spec: ClusterSpec, cluster: Cluster, report: Report) -> None:
    own = {index for index, rack in enumerate(spec.rack_config.racks) if rack.aerospike_config}
    checked = set()
    for index, rack in enumerate(cluster.racks):
        config_path = f"{rack_path(index)}.aerospikeConfig" if index in own else CONFIG_PATH
        if (config_path, rack.storage_path) in checked:
            continue
        checked.add((config_path, rack.storage_path))
        server = Server(cluster=cluster, rack=rack, config_path=config_path, report=report)
        check_privileges(server)
        check_reach(server)
        if report.intact(rack.storage_path):
            check_writing(server, persistent_work=not spec.validation_policy.skip_work_dir_validate)
            check_devices(server)
            check_keys(server)
            check_room(server)
