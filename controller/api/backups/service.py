"""An AerospikeBackupService, which here only holds settings for the Jobs of other objects."""

from typing import Any

from msgspec import Struct, structs

from controller.api.backups.document import (
    ParsedRuns,
    Related,
    folder_in,
    read_part,
    read_spec,
    scheduling_of,
)
from controller.api.manifest import backup_service as keys
from controller.api.manifest.backup import MAX_PARALLEL
from controller.api.report import Report
from controller.api.resolve.images import check_reference
from controller.api.resolve.pods import check_resources
from controller.model import backup as model
from controller.model.cluster import Json, Metadata
from controller.model.orders import PASSWORD_VARIABLE, Connection, Location, Seed, Tls

_NO_VOLUME = (
    "is on no volume, so the backups would go with their pod; add `claim` to local-storage, with "
    "the name of a PersistentVolumeClaim"
)


class Service(Struct, frozen=True):
    config: keys.ServiceConfig
    pod: model.JobPod
    mounts: tuple[model.SecretMount, ...]

    def means(
        self, access: keys.ClusterAccess, storage: keys.StorageKeys, folder: str, namespace: str
    ) -> tuple[model.Means, str]:
        """Return what a run needs, and why it cannot take place, if so."""
        location, stated = _location(storage, self.mounts)
        path = next(filter(None, structs.astuple(storage))).path
        location = structs.replace(
            location, folder=folder_in(path, folder, path="", report=Report())
        )
        claim = storage.local_storage.claim if storage.local_storage else ""
        stated[PASSWORD_VARIABLE] = access.credentials.password
        means = model.Means(
            database=_database(access, namespace),
            location=location,
            claim=claim,
            mounts=self.mounts,
            stated_secrets={name: value for name, value in stated.items() if value},
            pod=self.pod,
        )
        return means, f"The storage {_NO_VOLUME}." if storage.local_storage and not claim else ""


def parse_service(document: Json, _: Related) -> ParsedRuns:
    read_service(document, report := Report())
    return ParsedRuns(findings=report.findings)


def read_service(document: Json, report: Report) -> Service:
    spec = read_spec(document, keys.ServiceSpec, report)
    config = read_part(spec.config, keys.ServiceConfig, "spec.config", report)
    for name, storage in config.storage.items():
        check_storage(storage, f"spec.config.storage[{name!r:.320}]", report)
    for name, policy in config.backup_policies.items():
        encryption = policy.encryption
        if encryption.mode != "NONE" and not encryption.key_file:
            path = f"spec.config.backup-policies[{name!r:.320}].encryption.key-file"
            report.error(path, "is required; name a file of one of spec.secrets")
    if spec.absctl_image:
        check_reference(spec.absctl_image, "spec.absctlImage", report)
    pod, container = spec.pod_spec, spec.pod_spec.service_container
    resources = container.resources or spec.resources
    check_resources(resources, "spec.podSpec.serviceContainer.resources", report)
    return Service(
        config,
        model.JobPod(
            image=spec.absctl_image or model.DEFAULT_IMAGE,
            scheduling=scheduling_of(
                pod,
                serviceAccountName=pod.service_account_name,
                imagePullSecrets=pod.image_pull_secrets,
            ),
            container_security_context=container.security_context,
            resources=resources,
            metadata=Metadata(labels=pod.metadata.labels, annotations=pod.metadata.annotations),
        ),
        tuple(
            model.SecretMount(
                secret=secret.secret_name,
                path=secret.volume_mount.get("mountPath", ""),
                sub_path=secret.volume_mount.get("subPath", ""),
            )
            for secret in spec.secrets
        ),
    )


def check_storage(storage: keys.StorageKeys, path: str, report: Report) -> None:
    stated = list(filter(None, structs.astuple(storage)))
    if len(stated) != 1:
        if report.intact(path):
            report.error(path, "needs exactly one of local-, s3-, gcp- and azure-storage")
        return
    folder_in(stated[0].path, path=path, report=report)
    if storage.local_storage and not storage.local_storage.claim:
        report.warn(path, f"is not used while it {_NO_VOLUME}")


def settings_of(policy: keys.Policy, access: keys.ClusterAccess, **flags: object) -> dict[str, Any]:
    """Return the `Settings` that both kinds of policy have. `flags` are further ones for absctl."""
    flags |= {
        "socket_timeout": policy.socket_timeout,
        "total_timeout": policy.total_timeout,
        "client_timeout": access.conn_timeout,
    }
    left_out = {"records": policy.no_records, "indexes": policy.no_indexes, "udfs": policy.no_udfs}
    return {
        "without": tuple(what for what, is_out in left_out.items() if is_out),
        "key_file": policy.encryption.key_file,
        "parallel": min(filter(None, (policy.parallel, access.max_parallel_scans, MAX_PARALLEL))),
        "bandwidth": policy.bandwidth,
        "flags": tuple(
            f"--{name.replace('_', '-')}={str(value).lower()}"
            for name, value in flags.items()
            if value
        ),
    }


def _database(access: keys.ClusterAccess, namespace: str) -> model.Database:
    files, login = access.tls, access.credentials
    seeds = tuple(
        Seed(host=s.host_name, port=s.port, tls_name=s.tls_name or (files.name if files else ""))
        for s in access.seed_nodes
    )
    tls = None
    if files:
        authorities = files.ca_file or files.ca_path
        tls = Tls(authorities=authorities, certificate=files.cert_file, key=files.key_file)
    connection = Connection(
        seeds=seeds,
        alternate=access.use_services_alternate,
        tls=tls,
        user=login.user,
        password_file=login.password_path,
        by_certificate=login.auth_mode == "PKI",
    )
    namespace, name = _cluster_behind(seeds[0].host.lower(), namespace)
    return model.Database(namespace=namespace, name=name, connection=connection)


def _cluster_behind(host: str, namespace: str) -> tuple[str, str]:
    """Return the namespace and the name of the cluster whose Service or pod the host would be."""
    labels = host.partition(".svc")[0].split(".")
    if len(labels) > 1 and labels[0].startswith(f"{labels[1]}-") and labels[0][-1].isdigit():
        del labels[0]
    if len(labels) > 2:
        return namespace, host
    return [*labels, namespace][1], labels[0]


def _location(
    storage: keys.StorageKeys, mounts: tuple[model.SecretMount, ...]
) -> tuple[Location, dict[str, str]]:
    """Return where the backups are, and the credentials that the config states, by variable."""
    options, stated = {}, {}
    if s3 := storage.s3_storage:
        options = {"region": s3.s3_region, "endpoint": s3.s3_endpoint_override.rstrip("/")}
        stated = {"AWS_ACCESS_KEY_ID": s3.access_key_id}
        stated["AWS_SECRET_ACCESS_KEY"] = s3.secret_access_key
        files = [m.path.removesuffix("/credentials").rstrip("/") for m in mounts]
        home = next((path for path in files if path.endswith("/.aws")), "")
        profile = (f"{home}/credentials", s3.s3_profile or "default")
        from_file = bool(home) and not s3.access_key_id
        location = Location(kind="s3", bucket=s3.bucket, profile=profile if from_file else None)
    elif gcp := storage.gcp_storage:
        options = {"service_account": gcp.key_file_path, "base_url": gcp.endpoint}
        stated = {"GOOGLE_SERVICE_ACCOUNT_KEY": gcp.key}
        location = Location(kind="gcs", bucket=gcp.bucket_name)
    elif azure := storage.azure_storage:
        account = azure.account_name or azure.endpoint.split("/")[2].partition(".")[0]
        options = {"account_name": account, "endpoint": azure.endpoint.rstrip("/")}
        options |= {"tenant_id": azure.tenant_id, "client_id": azure.client_id}
        stated = {"AZURE_STORAGE_ACCOUNT_KEY": azure.account_key}
        stated["AZURE_CLIENT_SECRET"] = azure.client_secret
        location = Location(kind="azure", bucket=azure.container_name)
    else:
        location = Location(kind="directory", bucket=model.CLAIM_DIRECTORY)
    return structs.replace(location, options={k: v for k, v in options.items() if v}), stated
