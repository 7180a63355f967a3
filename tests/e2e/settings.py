"""What the end-to-end tests take from the environment.

KUBECONFIG          required: the cluster to test on, whose nodes get drained
E2E_IMAGE           required: an Aerospike Community image, with a tag other than `latest`
E2E_SECOND_IMAGE    another one, to upgrade to
E2E_OLDER_IMAGE     one of an earlier release, such as 7.1, to upgrade from
E2E_NEWER_IMAGE     one of a later release, such as 8.1.2, to upgrade to after that
E2E_STORAGE_CLASS   the class of every claim; without it, the cluster's default
E2E_REMOVE_NODE     a shell command that destroys a node; the node's name is appended
E2E_STOP_NODE       one that cuts a node's power, in the same way
E2E_START_NODE      one that brings such a node back
E2E_OPERATOR_IMAGE  the operator's image, as repository:tag; the tests install the chart with it
E2E_RELEASED_OPERATOR_IMAGE  the last release's, to upgrade from
E2E_ABSCTL_IMAGE    one with absctl and sh, for backups
E2E_S3_IMAGE        one with SeaweedFS's `weed`, to serve as S3
E2E_EXPORTER_IMAGE  one of Aerospike's Prometheus exporter
E2E_PROVISIONER_IMAGE  one of the local static provisioner; its test runs privileged pods
E2E_JOB_IMAGE       the operator's image, for the Jobs of an operator that is a local process
E2E_ACKO_IMAGE      one whose entry point is ACKO, to take a cluster over from
E2E_ACKO_CONFIG     the folder `config` of its source, with its CRDs and webhooks
E2E_AKO_IMAGE, E2E_AKO_CONFIG  the same for AKO
E2E_AKO_INIT_IMAGE  AKO's init image, as registry/namespace/name:tag
E2E_AKO_SERVER_IMAGE  E2E_IMAGE under a name with `enterprise` in it, as AKO takes no other
E2E_OPERATOR        `installed` uses the operator already in the cluster

With neither E2E_OPERATOR_IMAGE nor E2E_OPERATOR,
the operator runs as a local process, and tests of the chart skip.

Pod and node addresses must be routable from where the tests run.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self


class SettingsError(Exception):
    """The environment does not describe a test run."""


@dataclass(frozen=True)
class Settings:
    kubeconfig: str
    image: str
    second_image: str | None
    older_image: str | None
    newer_image: str | None
    storage_class: str | None
    remove_node: str | None
    stop_node: str | None
    start_node: str | None
    operator_image: str | None
    released_operator_image: str | None
    operator_installed: bool
    absctl_image: str | None
    s3_image: str | None
    exporter_image: str | None
    provisioner_image: str | None
    job_image: str | None
    peers: Mapping[str, str]  # the variables that start with E2E_ACKO_ or E2E_AKO_

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> Self:
        if not environment.get("KUBECONFIG"):
            raise SettingsError(
                "Set KUBECONFIG to the kubeconfig of a disposable cluster. These tests install "
                "CRDs and drain nodes, so they never fall back to ~/.kube/config."
            )
        if not environment.get("E2E_IMAGE"):
            raise SettingsError(
                "Set E2E_IMAGE to an Aerospike Community image, such as aerospike:ce-8.1.1.1."
            )
        if environment.get("E2E_SECOND_IMAGE") == environment["E2E_IMAGE"]:
            raise SettingsError("E2E_SECOND_IMAGE equals E2E_IMAGE: name another tag, or unset it.")
        operator = environment.get("E2E_OPERATOR", "")
        if operator not in ("", "installed"):
            raise SettingsError(f"E2E_OPERATOR is {operator!r}: set it to installed, or unset it.")
        image = environment.get("E2E_OPERATOR_IMAGE")
        if image and operator:
            raise SettingsError("Set E2E_OPERATOR_IMAGE or E2E_OPERATOR, and not both.")
        if image and not re.fullmatch(r"[^@]+:[\w.-]+", image):
            raise SettingsError(f"E2E_OPERATOR_IMAGE is {image!r}: give it as repository:tag.")
        return cls(
            kubeconfig=environment["KUBECONFIG"],
            image=environment["E2E_IMAGE"],
            second_image=environment.get("E2E_SECOND_IMAGE") or None,
            older_image=environment.get("E2E_OLDER_IMAGE") or None,
            newer_image=environment.get("E2E_NEWER_IMAGE") or None,
            storage_class=environment.get("E2E_STORAGE_CLASS") or None,
            remove_node=environment.get("E2E_REMOVE_NODE") or None,
            stop_node=environment.get("E2E_STOP_NODE") or None,
            start_node=environment.get("E2E_START_NODE") or None,
            operator_image=image or None,
            released_operator_image=environment.get("E2E_RELEASED_OPERATOR_IMAGE") or None,
            operator_installed=operator == "installed",
            absctl_image=environment.get("E2E_ABSCTL_IMAGE") or None,
            s3_image=environment.get("E2E_S3_IMAGE") or None,
            exporter_image=environment.get("E2E_EXPORTER_IMAGE") or None,
            provisioner_image=environment.get("E2E_PROVISIONER_IMAGE") or None,
            job_image=environment.get("E2E_JOB_IMAGE") or None,
            peers={k: v for k, v in environment.items() if re.match("E2E_AC?KO_", k) and v},
        )
