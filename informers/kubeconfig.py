"""Resolve a kubeconfig to JSON on stdout: `kubeconfig.py PATHS CONTEXT`.

This is the only use of kubernetes_asyncio, and it runs as a child process. Importing that
library costs about 35 MiB for good and blocks the event loop for half a second, and an
exec plugin that hangs is easier to end from outside.
"""

import asyncio
import base64
import json
import logging
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote

_EXEC_EXTENSION = "client.authentication.k8s.io/exec"
_CLUSTER_INFO = (
    "server",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "proxy-url",
    "certificate-authority-data",
)


async def resolve(paths: str, context: str) -> dict[str, Any]:
    from kubernetes_asyncio.config.exec_provider import ExecProvider
    from kubernetes_asyncio.config.kube_config import KubeConfigLoader, KubeConfigMerger

    merger = KubeConfigMerger(paths)
    # The library lets the last file choose the context, which can mean another cluster
    # than kubectl's: there the first file wins.
    chosen = (file.get("current-context") for file in merger.config_files.values())
    context = context or next(filter(None, chosen), "")
    known = [entry["name"] for entry in merger.config["contexts"].value]
    if context not in known:
        problem = f"it has no context {context!r}" if context else "it has no current context"
        raise LookupError(f"{problem}; its contexts are: {', '.join(known) or 'none'}")

    loader = KubeConfigLoader(
        merger.config,
        active_context=context,
        config_base_path=None,
        # An OIDC refresh token works once, so its successor is saved, as kubectl does.
        config_persister=lambda _: merger.save_changes(),
    )
    user = loader._user.value if loader._user else {}

    async def run(plugin: ExecProvider) -> Any:
        return _run_plugin(plugin, user["exec"], loader._cluster)

    ExecProvider.run = run
    found = SimpleNamespace(api_key={})
    await loader.load_and_set(found)
    if not hasattr(found, "host"):
        raise LookupError(f"the cluster of context {context!r} has no server")

    def content(setting: str) -> str:
        path = getattr(found, setting, None)
        return Path(path).read_text() if path else ""

    expiry = getattr(loader, "exec_plugin_expiry", None)
    return {
        "server": found.host,
        "context": context,
        "namespace": loader.current_context["context"].get("namespace") or "default",
        "authorization": found.api_key.get("BearerToken", "").strip(),
        "expires": expiry.timestamp() if expiry else None,
        "authority": content("ssl_ca_cert"),
        "certificate": content("cert_file"),
        "key": content("key_file"),
        "verify": getattr(found, "verify_ssl", True),
        "server_name": getattr(found, "tls_server_name", None),
        "proxy": getattr(found, "proxy", None),
        "impersonation": _impersonation(user),
    }


def _impersonation(user: dict[str, Any]) -> list[tuple[str, str]]:
    """Return the headers for the user's `as` fields, which the library ignores."""
    headers = [("Impersonate-User", user.get("as")), ("Impersonate-Uid", user.get("as-uid"))]
    headers += [("Impersonate-Group", group) for group in user.get("as-groups") or ()]
    for key, values in (user.get("as-user-extra") or {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    return [(name, value) for name, value in headers if value]


def _run_plugin(plugin: Any, settings: dict[str, Any], cluster: Any) -> Any:
    """Run a credential plugin. The library would hide its prompts, and tell it of no cluster."""
    spec: dict[str, Any] = {
        "interactive": os.isatty(0) and settings.get("interactiveMode") != "Never"
    }
    if settings.get("provideClusterInfo"):
        spec["cluster"] = _cluster_info(cluster.value, Path(cluster.path).parent)
    request = {"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}
    done = subprocess.run(
        plugin.args,
        env=plugin.env | {"KUBERNETES_EXEC_INFO": json.dumps(request)},
        stdin=None if spec["interactive"] else subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        check=False,
    )
    if done.returncode:
        raise RuntimeError(f"its plugin {plugin.args[0]} exited with status {done.returncode}")
    try:
        reply = json.loads(done.stdout)
        if reply["apiVersion"] == plugin.api_version:
            return reply["status"]
    except (ValueError, KeyError, TypeError):
        pass
    raise RuntimeError(
        f"its plugin {plugin.args[0]} gave no ExecCredential of {plugin.api_version}"
    )


def _cluster_info(cluster: dict[str, Any], directory: Path) -> dict[str, Any]:
    info = {key: cluster[key] for key in _CLUSTER_INFO if key in cluster}
    if path := cluster.get("certificate-authority"):
        authority = base64.b64encode((directory / path).read_bytes()).decode()
        info.setdefault("certificate-authority-data", authority)
    for entry in cluster.get("extensions") or ():
        if entry["name"] == _EXEC_EXTENSION:
            info["config"] = entry["extension"]
    return info


def main(paths: str, context: str) -> int:
    import yaml

    logging.disable()  # the library would log an entry that it cannot use, credentials included
    try:
        print(json.dumps(asyncio.run(resolve(paths, context))))
    except yaml.MarkedYAMLError as error:
        # The full message quotes the line, which may hold a key.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        print(f"it is not valid YAML (line {line})")
    except (AttributeError, KeyError, TypeError):
        print("it is not laid out as a kubeconfig; check it with `kubectl config view`")
    except Exception as error:
        # The library's messages can spell out a whole entry, credentials included.
        print(str(error).partition(f"{os.sep}{{")[0] or type(error).__name__)
    else:
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
