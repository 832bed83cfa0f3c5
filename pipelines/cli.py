"""The `mrlink` command: a thin layer over the Python API."""

import argparse
import gc
import json
import os
import signal
import sys
import warnings
from typing import Any, NoReturn

from mrlink.mr_jobs.runtime.errors import InputError, MrlinkError
from mrlink.mr_jobs.runtime.process import start_quickly
from mrlink.pipelines.api import call
from mrlink.pipelines.options import Options, flag
from mrlink.pipelines.progress import printable

_COMMANDS = {
    "predict": "suggest the best new links for each node",
    "score": "score given pairs, or find the least plausible links",
    "split": "hide some links, and write training and test files",
    "evaluate": "compare methods on hidden links",
    "train": "fit the learned ranker and save it",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"mrlink {version('mrlink')}")
        parser.exit()


def _parsers() -> tuple[_Parser, dict[str, _Parser]]:
    parser = _Parser(prog="mrlink", description="Exact link prediction for social graphs: who should follow whom.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for command, purpose in _COMMANDS.items():
        usage = "%(prog)s EDGES... [options]"
        own = commands.add_parser(
            command,
            help=purpose,
            description=purpose,
            usage=usage,
            allow_abbrev=False,
            argument_default=argparse.SUPPRESS,
        )
        own.add_argument("edges", nargs="+", metavar="EDGES", help="files or folders of links; - for standard input")
        groups: dict[str, Any] = {}
        for field in Options.fields_of(command):
            about, extra = field.metadata, dict(field.metadata["parser"])
            names = [extra.pop("short")] if "short" in extra else []
            if about["kind"] is bool:
                extra["action"] = argparse.BooleanOptionalAction if extra.pop("negatable", False) else "store_true"
            else:
                extra["type"] = about["kind"]
            if about["group"] not in groups:
                groups[about["group"]] = own.add_argument_group(about["group"])
            text = about["help"] + (f" (default: {field.default})" if field.default else "")
            groups[about["group"]].add_argument(*names, flag(field.name), help=text, **extra)
        if command == "evaluate":
            groups["output"].add_argument("--json", action="store_true", help="print JSON instead of a table")
    purpose = "pack the libraries that tasks need, for nodes without internet access"
    commands.add_parser("pack", help=purpose, description=purpose).add_argument(
        "-o", "--output", required=True, metavar="FILE.tar.gz"
    )
    return parser, commands.choices


def _execute(arguments: list[str]) -> None:
    parser, commands = _parsers()
    if not arguments or arguments[0] not in commands:
        parser.parse_args(arguments)
    # argparse would take the value of `--columns -,source,target` for an option.
    for at in reversed(range(1, len(arguments) - 1)):
        if arguments[at].endswith("columns") and arguments[at + 1].startswith("-,"):
            arguments[at : at + 2] = ["=".join(arguments[at : at + 2])]
    command, keywords = arguments[0], vars(commands[arguments[0]].parse_intermixed_args(arguments[1:]))
    if command == "pack":
        from mrlink.pipelines.runners.shipping import pack_libraries

        print(pack_libraries(keywords["output"]), file=sys.stderr)
        return
    if command == "split" and "output" not in keywords:
        raise InputError("split needs -o DIR")
    edges, as_json = keywords.pop("edges"), keywords.pop("json", False)
    defaults: dict[str, Any] = {"quiet": False} | ({"output": "-"} if command in ("predict", "score") else {})
    result = call(command, edges, defaults | keywords)
    if command == "evaluate":
        from mrlink.pipelines.report.terminal import as_text

        print(json.dumps(result, indent=1, allow_nan=False) if as_json else as_text(result))
    elif keywords.get("plan"):
        print("\n".join(f"{number}. {step}" for number, step in enumerate(result["step"].to_pylist(), 1)))
    sys.stdout.flush()


def main(arguments: list[str]) -> int:
    try:
        _execute(list(arguments))
    except MrlinkError as error:
        print("mrlink: " + " ".join(str(error).splitlines()), file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        print("mrlink: interrupted", file=sys.stderr)
        return 130
    return 0


def run() -> NoReturn:
    """The process is ours, unlike that of a Python caller, so it may be set up for this one job."""
    for name in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(name) == signal.SIG_DFL:  # not under nohup
            signal.signal(name, signal.default_int_handler)
    warnings.formatwarning = lambda message, *_, **__: f"mrlink: {printable(str(message))}\n"
    start_quickly()
    status = main(sys.argv[1:])
    gc.freeze()  # spares the last collection, a tenth of a second
    sys.exit(status)
