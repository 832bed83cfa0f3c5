"""How code reaches the nodes: the jobs as a zip with every run, and the libraries installed or as one archive."""

import re
import sys
import tarfile
import zipfile
from importlib import metadata
from importlib.resources import files

from packaging.requirements import Requirement

from mrlink.mr_jobs.core.kernel_cache import source_files
from mrlink.pipelines.writing import whole_file

CODE_NAME = "mrlink-jobs.zip"
LIBRARIES_NAME = "mrlink-libraries"

LIBRARIES = ["mrjob", "numba", "numpy", "pyarrow", "xxhash"]
_FOR_NEWER_PYTHONS = ["setuptools", "standard-pipes"]


def zip_jobs(path: str) -> str:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mrlink/__init__.py", "")
        for name, text in source_files(files("mrlink.mr_jobs"), "mrlink/mr_jobs"):
            archive.writestr(name, text)
    return path


def _requirements() -> dict[str, Requirement]:
    return {each.name: each for each in map(Requirement, metadata.requires("mrlink") or ())}


def pinned_libraries() -> list[str]:
    """The driver's own versions, for pip. Our numpy may not exist for the nodes' Python, so any that will do."""
    return [
        str(_requirements()[name]) if name == "numpy" else f"{name}=={metadata.version(name)}" for name in LIBRARIES
    ]


def unmet_requirements(versions: dict[str, str]) -> list[str]:
    needs = _requirements()
    return [
        f"{name} is {version}, but mrlink needs {needs[name]}"
        for name, version in versions.items()
        if not needs[name].specifier.contains(version, prereleases=True)
    ]


def _installed_with_requirements(names: list[str]) -> list[metadata.Distribution]:
    found: dict[str, metadata.Distribution] = {}
    while names:
        try:
            distribution = metadata.distribution(names.pop())
        except metadata.PackageNotFoundError:  # not needed on this Python
            continue
        if found.setdefault(distribution.name, distribution) is distribution:
            needs = [need for need in distribution.requires or () if "extra" not in need.partition(";")[2]]
            names += [re.split(r"[^\w.-]", need)[0] for need in needs]
    return list(found.values())


def pack_libraries(path: str) -> list[str]:
    """Archive the installed libraries. Returns what to tell the user."""
    distributions = _installed_with_requirements(LIBRARIES + _FOR_NEWER_PYTHONS)
    with (
        whole_file(path) as file,
        tarfile.open(fileobj=file, mode="w:gz", compresslevel=1, dereference=True) as archive,
    ):
        for distribution in distributions:
            for member in distribution.files or ():
                if not {"..", "tests"}.intersection(member.parts) and member.locate().is_file():  # type: ignore[attr-defined]
                    archive.add(str(member.locate()), str(member))
    names, python = sorted(each.name for each in distributions), f"{sys.version_info[0]}.{sys.version_info[1]}"
    return [
        f"{', '.join(names)} for Python {python}",
        f"copy {path} to the cluster, and add to mrjob.conf:  upload_archives: ['URI#{LIBRARIES_NAME}']",
    ]
