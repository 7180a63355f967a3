"""Times as Kubernetes spells them."""

import time
from datetime import datetime


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def seconds_of(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
