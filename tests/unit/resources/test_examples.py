import pytest

from tests.unit.resources.manifest_files import EXAMPLES, manifest_files, parse_file


@pytest.mark.parametrize("path", manifest_files(EXAMPLES), ids=lambda path: path.name)
def test_an_example_validates_without_a_warning(path):
    (parsed,) = parse_file(path)
    assert [str(finding) for finding in parsed.findings] == []
