"""A clean environment outside the checkout, on each Python, from a wheel and from a git URL."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mrlink
from tests.helpers import FOLLOWS, ROOT, cli, write

pytestmark = pytest.mark.install


def run(*command):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, capture_output=True, env=environment)
    assert not done.returncode, done.stderr.decode()
    return done.stdout


def find_python(version):
    on_path = shutil.which(f"python{version}")
    for python in [*Path.home().glob(f".pyenv/versions/{version}.*/bin/python"), *filter(None, [on_path])]:
        if not subprocess.run([python, "--version"], capture_output=True).returncode:
            return python
    pytest.skip(f"Python {version} is not installed")


@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13"])
def test_a_clean_install_runs_the_main_job(version, origin, tmp_path):
    run(find_python(version), "-m", "venv", "env")
    source = f"git+file://{ROOT}"
    if origin == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", source)
        [source] = tmp_path.glob("mrlink-*.whl")
    write("mine/pyproject.toml", '[project]\nname = "mine"\nversion = "1"\n')
    write("mine/pipelines/__init__.py", "OWNER = 'me'\n")
    run("env/bin/python", "-m", "pip", "install", "--no-compile", "./mine", source)
    assert run("env/bin/python", "-c", "import mrlink, pipelines; mrlink.predict; print(pipelines.OWNER)") == b"me\n"
    assert run("env/bin/mrlink", "--version").decode().split() == ["mrlink", mrlink.__version__]
    for runner in ("inline", "local"):
        assert run("env/bin/mrlink", "predict", FOLLOWS, "-r", runner) == cli("predict", FOLLOWS).out
    [record] = tmp_path.glob("env/lib/*/site-packages/mrlink-*/RECORD")
    installed = {line.partition(",")[0] for line in record.read_text().splitlines()}
    assert {path.partition("/")[0] for path in installed} == {"mrlink", record.parent.name, ".."}
    assert {"mrlink/py.typed", "mrlink/pipelines/report/page.css"} <= installed
