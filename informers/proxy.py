"""The proxy that the environment names for a server, read as kubectl reads it."""

import ipaddress
from urllib.parse import urlsplit
from urllib.request import getproxies_environment


def proxy_for(server: str) -> str | None:
    """Return HTTPS_PROXY or HTTP_PROXY, unless the server is on loopback or NO_PROXY covers it."""
    try:
        url, proxies = urlsplit(server), getproxies_environment()
        host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
    except ValueError:
        return None  # the first call says that it is no URL
    exempt = ["localhost", "127.0.0.0/8", "::1", *proxies.get("no", "").lower().split(",")]
    proxy = proxies.get(url.scheme)
    if not proxy or any(_covers(entry.strip(), host, port) for entry in exempt):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(entry: str, host: str, port: int) -> bool:
    """An entry is `*`, an address, a range, or a domain with its subdomains, and maybe a port."""
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        name = entry.removesuffix(f":{port}").removeprefix("*").strip("[]")
    if not name:
        return entry == "*"
    return host == name or host.endswith(name if name.startswith(".") else f".{name}")
