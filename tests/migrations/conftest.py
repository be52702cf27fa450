import subprocess
import tarfile
from io import BytesIO
from pathlib import Path

import pytest

RELEASE = "6776c21"  # 0.1.0


@pytest.fixture(scope="package")
def release(tmp_path_factory):
    """A folder with the source, the bundle and the manual of the first release."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        pytest.skip("this checkout lacks the project's history")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder
