"""`kubectl aerospike`, run as its user would."""

import subprocess
import sys


def command_of(kubectl, command, *arguments):
    where = ["-n", kubectl.namespace, "--kubeconfig", kubectl.kubeconfig]
    return [sys.executable, "-m", "controller.cli.main", command, *where, *arguments]


def run_plugin(kubectl, *arguments):
    command = command_of(kubectl, *arguments)
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=400
    )
