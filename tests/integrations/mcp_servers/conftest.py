import subprocess

import pytest
from server_configs import running_desk


@pytest.fixture(scope="session")
def desk_port():
    with running_desk() as port:
        yield port


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    subprocess.run(["git", "init", "-q", "-b", "trunk", folder], check=True)
    (folder / "notes.txt").write_text("hello")
    return str(folder)
