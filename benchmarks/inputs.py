"""The graphs that benchmarks run on: public ones if MRLINK_DATA is set, and generated ones."""

import os
from pathlib import Path


def real(name):
    if not os.environ.get("MRLINK_DATA"):
        raise SystemExit("set MRLINK_DATA to a folder of the public graphs; see docs/development.md")
    return Path(os.environ["MRLINK_DATA"], name)
