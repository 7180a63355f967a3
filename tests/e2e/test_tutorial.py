"""The tutorial's commands as they are printed. The operator's fixture stands in for step 1."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


@pytest.mark.timeout(1800)
@pytest.mark.usefixtures("storage_class")
def test_the_record_survives_every_step(settings, kubectl, tmp_path):
    ours = settings.operator_image or settings.job_image
    if not (ours and settings.second_image and settings.absctl_image):
        pytest.skip("set E2E_OPERATOR_IMAGE, E2E_SECOND_IMAGE and E2E_ABSCTL_IMAGE")
    _, *steps = re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)
    images = {
        "aerospike-operator:0.1.0": ours,
        "aerospike:ce-8.1.1.1": settings.image,
        "aerospike:ce-8.1.2.0": settings.second_image,
        "aerospike/absctl:1.3.0": settings.absctl_image,
    }
    script = re.sub("|".join(images), lambda found: images[found[0]], "".join(steps))
    kubeconfig = tmp_path / "kubeconfig"
    kubeconfig.write_text(kubectl.run("config", "view", "--raw", "--flatten", "--minify"))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    enter = f"kubectl config set-context --current --namespace={kubectl.namespace}\n"

    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", enter + script],
        cwd=tmp_path,
        env={**os.environ, "KUBECONFIG": str(kubeconfig), "PATH": path},
        capture_output=True,
        text=True,
    )
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert done.stdout.count("{'greeting': 'hello'}") == 4
    assert done.stdout.count(": The image changed.") == 3
