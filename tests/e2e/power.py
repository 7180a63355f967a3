"""Stops, starts and destroys nodes, with the commands that the settings name."""

import subprocess


def do_to(node: str, command: str) -> None:
    subprocess.run(["sh", "-c", f'{command} "$1"', "sh", node], check=True, timeout=300)
