"""Taking what may be secret out of objects and texts, before they leave the user's hands."""

import base64
import re
from collections.abc import Iterable
from typing import Any

HIDDEN = "REDACTED"
_WORD = (
    r"(?:password|passwd|passphrase|\bpass\b|pwd|secret|token|credential|authorization"
    r"|(?:api|access|private)[-_]?key)"
)
# A name that ends so stands for the name of a Secret or a file, and not for what is in it.
_NAME = rf"{_WORD}(?![\w-]*(?:name|ref|file|path|ttl|namespace)\b)[\w-]{{0,40}}"
_VALUE = r"""("[^"\n]*"|'[^'\n]*'|(?:Bearer |Basic )?[^\s;]+)"""
_SECRET_FIELD = re.compile(rf"(?i){_NAME}")
_SECRET_SETTING = re.compile(
    rf"""(?im)({_NAME}["']?[ \t]*[=:][ \t]*|(?:--|^[ \t]*)[\w-]{{0,40}}{_NAME}[ \t]+){_VALUE}"""
)
# Other annotations may hold anything.
_KNOWN_ANNOTATION = re.compile(r"([\w.-]+\.)?(acko\.io|aerospike\.com|kubernetes\.io|k8s\.io)/")
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s@]+(?=@)")
_PRIVATE_KEY = re.compile(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END[A-Z ]*-----|\Z)")
_COPIES_OF_OBJECTS = ("kubectl.kubernetes.io/last-applied-configuration", "managedFields")
_SHORTEST = 6  # a shorter value, such as "true" or a port, would blank out too much else


class Redactor:
    """Give it every object first. It then hides their secrets in texts too, such as logs."""

    def __init__(self, secrets: Iterable[bytes] = ()) -> None:
        self._known: set[str] = set()
        for secret in secrets:
            for line in secret.decode(errors="replace").splitlines():
                self._learn(line.strip())
            self._learn(base64.b64encode(secret).decode())

    def object(self, value: Any, field: str = "") -> Any:
        """Return it without variables' values, users' command lines and secret-looking fields."""
        if isinstance(value, list):
            return [self.object(item, field) for item in value]
        if isinstance(value, dict):
            if field == "env" and "value" in value:
                if _SECRET_FIELD.search(str(value.get("name"))):
                    self._learn(str(value["value"]))
                return {**value, "value": HIDDEN}
            kept = {k: v for k, v in value.items() if k not in _COPIES_OF_OBJECTS}
            clean = {key: self.object(item, key) for key, item in kept.items()}
            if field == "annotations":
                return {k: v if _KNOWN_ANNOTATION.match(k) else HIDDEN for k, v in clean.items()}
            return clean
        if isinstance(value, str) and _SECRET_FIELD.search(field):
            self._learn(value)
            return HIDDEN
        if not isinstance(value, str):
            return value
        return HIDDEN if field in ("args", "command", "value") else self.text(value)

    def text(self, text: str) -> str:
        for secret in sorted(self._known, key=len, reverse=True):
            text = text.replace(secret, HIDDEN)
        text = _LOGIN_IN_URL.sub(HIDDEN, _PRIVATE_KEY.sub(HIDDEN, text))
        return _SECRET_SETTING.sub(rf"\1{HIDDEN}", text)

    def _learn(self, secret: str) -> None:
        if len(secret) >= _SHORTEST:
            self._known.add(secret)
