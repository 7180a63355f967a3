"""Builds the Job of a run that has been planned."""

from controller.api.manifest.backup_status import Run
from controller.model.backup import Restore, Routine
from controller.model.cluster import Json
from controller.model.orders import BackupOrder, RestoreOrder
from controller.plan.backups.clusters import Way
from controller.resources.job import build_job
from controller.resources.labels import Object


def job_for(
    owner: Json, wanted: Routine | Restore, run: Run, series: str, way: Way, operator_image: str
) -> Object:
    order: BackupOrder | RestoreOrder
    location = way.means.location
    if isinstance(wanted, Restore):
        order = RestoreOrder(connection=way.connection, location=location, options=wanted.options)
    else:
        order = BackupOrder(
            id=run.id,
            kind="Incremental" if run.kind == "Incremental" else "Full",
            source=wanted.source,
            connection=way.connection,
            location=location,
            options=wanted.options,
        )
    return build_job(owner, run.job, series, way.means, order, operator_image)
