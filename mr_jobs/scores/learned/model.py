"""The model file: JSON text with a format version and a checksum. The trees inside are in LightGBM's own text form."""

import hashlib
import json
from typing import Any

from mrlink.mr_jobs.core.errors import InputError

FORMAT, VERSION = "mrlink model", 1

Model = dict[str, Any]


def _checksum(model: Model) -> str:
    return hashlib.sha256(json.dumps(model, sort_keys=True).encode()).hexdigest()


def model_text(model: Model) -> bytes:
    model = {"format": FORMAT, "version": VERSION} | model
    return json.dumps(model | {"sha256": _checksum(model)}, indent=1).encode() + b"\n"


def load_model(path: str) -> Model:
    try:
        with open(path, "rb") as file:
            model = json.load(file) if file.peek(1).startswith(b"{") else None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give a file that `mrlink train` wrote") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path}: the model file is damaged; copy it again, or train a new one") from None
    if not isinstance(model, dict) or model.get("format") != FORMAT:
        raise InputError(f"{path}: this is not a model; give a file that `mrlink train` wrote")
    if model.get("version") != VERSION:
        raise InputError(
            f"{path}: it has format version {model.get('version')}, and this mrlink reads {VERSION}; upgrade mrlink"
        )
    if model.pop("sha256", None) != _checksum(model):
        raise InputError(f"{path}: the model file is damaged or was edited; copy it again, or train a new one")
    return model
