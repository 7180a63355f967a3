"""How a running node is told one setting, and asked for it."""

from typing import Any

from msgspec import Struct

from controller.model.edition import Version

# A setting's place in the tree. An entry of a list is `(key, name)`.
Place = tuple[str | tuple[str, str], ...]


class LiveChange(Struct, frozen=True):
    path: str  # such as `namespaces[test].storage-engine.evict-used-pct`
    old: Any
    new: Any
    setter: str = ""  # the command, up to the `=` before the value
    getter: str = ""  # the command whose reply lists the setting
    field: str = ""  # its name in that reply


def path_of(place: Place) -> str:
    return ".".join(step if isinstance(step, str) else f"{step[0]}[{step[1]}]" for step in place)


def setting_change(place: Place, old: object, new: object, release: Version) -> LiveChange:
    names = [step[1] for step in place if not isinstance(step, str)]
    keys = [step for step in place[1:] if isinstance(step, str)]
    key = field = ".".join(keys)
    if isinstance(place[0], str):
        # Only XDR has lists below it: its datacenters, and their namespaces.
        within = [f"{kind}={name}" for kind, name in zip(("dc", "namespace"), names, strict=False)]
        scope = ";".join([f"context={place[0]}", *within])
        getter = f"get-config:{scope}"
    else:
        scope = f"context=namespace;{'namespace' if release >= (7, 2) else 'id'}={names[0]}"
        getter = f"get-config:{scope}"
        if len(names) > 1:
            scope, getter = f"{scope};set={names[1]}", f"sets/{names[0]}/{names[1]}"
        key = key.removeprefix("storage-engine.").replace("-within.", "-within-")
    return LiveChange(path_of(place), old, new, f"set-config:{scope};{key}", getter, field)


def level_change(sink_id: int, sink: str, context: str, old: str, new: str) -> LiveChange:
    path = path_of((("logging", sink), context))
    return LiveChange(path, old, new, f"log-set:id={sink_id};{context}", f"log/{sink_id}", context)


def reported_settings(change: LiveChange, reply: str) -> dict[str, str]:
    """The settings in the reply to a change's getter, of which there are three formats."""
    if change.getter.startswith("log/"):
        pairs = (item.lower().partition(":") for item in reply.split(";"))
    elif change.getter.startswith("sets/"):
        # The one signed setting is reported as unsigned.
        signed = reply.rstrip(";").replace("touch-ttl-pct=4294967295", "touch-ttl-pct=-1")
        pairs = (item.partition("=") for item in signed.split(":"))
    else:
        pairs = (item.partition("=") for item in reply.split(";"))
    return {key: value for key, separator, value in pairs if separator}
