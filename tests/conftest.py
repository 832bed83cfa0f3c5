import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from mrlink.mr_jobs.scores import hub_lists, hubs
from mrlink.mr_jobs.scores.families import walks

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.register_profile("fuzz", settings.get_profile("quick"), derandomize=False, max_examples=3000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch):
    """An empty working directory, no runner settings, and no way to reach AWS."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MRJOB_CONF", os.devnull)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "testing")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "testing")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")


@pytest.fixture
def small_hubs(monkeypatch):
    """A graph of a few hundred nodes then has hubs, giants, twins and windows, and vectors that are far too short."""
    for name, value in {"LEAST_DEGREE": 4, "GIANT_DEGREE": 25, "LONG_LIST": 5, "_TIMES_THE_MEAN": 1}.items():
        monkeypatch.setattr(hubs, name, value)
    monkeypatch.setattr(hubs, "_LEAST_LENGTH", 4)
    monkeypatch.setattr(hubs, "CHEAP_TO_SUM", 1)
    monkeypatch.setattr(hub_lists, "_FIRST_WINDOW", 8)
    monkeypatch.setattr(hub_lists, "_LEAST_HEAVY", 2)
    monkeypatch.setattr(walks, "_worth_reading", lambda graph: 40)


@pytest.fixture(scope="session")
def data():
    """The folder of public graphs that docs/development.md describes."""
    if not os.environ.get("MRLINK_DATA"):
        pytest.skip("set MRLINK_DATA to a folder of the public graphs")
    return Path(os.environ["MRLINK_DATA"])
