"""`make e2e`: with the chart, the tests that disturb no other run side by side, and then the rest.

They mostly wait for pods, so this saves much time even on a small machine.
"""

import os
import subprocess
import sys

import pytest

from tests.e2e.chart import installed_chart
from tests.e2e.kubectl import Kubectl
from tests.e2e.settings import Settings, SettingsError

AT_ONCE = 3


def run_tests(*arguments: str, **variables: str) -> int:
    command = [sys.executable, "-m", "pytest", "tests/e2e", *arguments, *sys.argv[1:]]
    return subprocess.run(command, env=os.environ | variables).returncode


def main() -> int:
    settings = Settings.read(os.environ)
    if not settings.operator_image:
        return run_tests()
    with installed_chart(Kubectl(settings.kubeconfig), settings.operator_image):
        together = run_tests(
            *("-m", "not alone", f"--numprocesses={AT_ONCE}", "--dist=worksteal"),
            E2E_OPERATOR="installed",
            E2E_OPERATOR_IMAGE="",
            E2E_JOB_IMAGE=settings.operator_image,
        )
    codes = {together, run_tests("-m", "alone")}
    return max(codes - {pytest.ExitCode.NO_TESTS_COLLECTED} or codes)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (SettingsError, pytest.exit.Exception) as error:
        sys.exit(str(error))
