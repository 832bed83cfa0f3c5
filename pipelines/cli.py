"""The `mrlink` command: a thin layer over the Python API."""

import argparse
import io
import os
import sys
import warnings
from itertools import pairwise
from typing import Any, NoReturn

from mrlink import __version__
from mrlink.mr_jobs.core.errors import InputError, MrlinkError, explain, printable
from mrlink.pipelines.api import call
from mrlink.pipelines.options import ALL_SCORES, Options, flag

_COMMANDS = {
    "predict": "suggest the best new links for each node",
    "score": "score given pairs, or find the least plausible links",
    "split": "hide some links, and write training and test files",
    "evaluate": "compare methods on hidden links",
    "train": "fit the learned ranker and save it",
    "prepare": "store the graph once, for later commands and for mrlink.open",
    "check": "try your Hadoop or EMR set-up with a tiny graph, before a long run",
    "pack": "pack the libraries that tasks need, for nodes without internet access",
}
_WITHOUT_EDGES = {"check": "-r hadoop|emr", "pack": "-o FILE.tar.gz"}  # with what they take instead

# Where a command has very many options, its help begins with these.
_MOST_USED = {"predict": "output directed bipartite score top_k explain fill sources exclude remove summary runner"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")

    def print_help(self, file: Any = None) -> None:
        """The scores load numpy, so their names are fetched only now."""
        for action in self._actions:
            if ALL_SCORES in (action.help or ""):
                from mrlink.mr_jobs.scores.registry import SCORES

                action.help = str(action.help).replace(ALL_SCORES, ", ".join(SCORES))
        super().print_help(file)


class _Value(argparse.Action):
    """argparse would silently keep the last of two values."""

    def __call__(self, parser: argparse.ArgumentParser, found: Any, value: Any, spelling: Any = None) -> None:
        if self.nargs == 0:
            value = spelling == self.option_strings[0]  # the other spelling begins with --no-
        if str(vars(found).setdefault(self.dest, value)) != str(value):  # nan differs from itself
            parser.error(f"{flag(self.dest)} is given twice, with different values; keep one")


def _parsers() -> tuple[_Parser, dict[str, _Parser]]:
    parser = _Parser(prog="mrlink", description="Exact link prediction for social graphs: who should follow whom.")
    parser.add_argument("--version", action="version", version=f"mrlink {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for command, purpose in _COMMANDS.items():
        usage = f"%(prog)s {_WITHOUT_EDGES.get(command, 'EDGES...')} [options]"
        own = commands.add_parser(
            command,
            help=purpose,
            description=purpose,
            usage=usage,
            allow_abbrev=False,
            argument_default=argparse.SUPPRESS,
        )
        if command not in _WITHOUT_EDGES:
            own.add_argument(
                "edges",
                nargs="+",
                metavar="EDGES",
                help="files or folders of links, - for standard input, or a prepared graph",
            )
        groups: dict[str, Any] = {}
        first = _MOST_USED.get(command, "").split()
        place = {name: at - len(first) for at, name in enumerate(first)}
        for field in sorted(Options.fields_of(command), key=lambda field: place.get(field.name, 0)):
            about, extra = field.metadata, dict(field.metadata["parser"])
            names = [*filter(None, [extra.pop("short", None)]), flag(field.name)]
            if extra.pop("negatable", False):
                names, extra = [*names, flag(f"no_{field.name}")], {"action": _Value, "nargs": 0}
            elif about["kind"] is bool:
                extra["action"] = "store_true"
            else:
                extra = {"type": about["kind"], "action": _Value} | extra
            group = "most used" if field.name in first else about["group"]
            if group not in groups:
                groups[group] = own.add_argument_group(group)
            text = about["help"] + (f" (default: {field.default})" if field.default else "")
            groups[group].add_argument(*names, help=text, **extra)
        if command == "evaluate":
            groups["output"].add_argument("--json", action="store_true", help="print JSON instead of a table")
    return parser, commands.choices


def _parse(parser: _Parser, arguments: list[str]) -> dict[str, Any]:
    """A second file after an option that takes one, as from `--exclude *.csv`, must not be read as links."""
    found, strays = parser.parse_known_args(arguments)
    remedy = "give all EDGES together and first, and repeat an option for each of its files"
    if unknown := [word for word in strays if (word.startswith("-") and word != "-") or "edges" not in found]:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    if strays:
        parser.error(f"EDGES stand on both sides of an option, so {strays[0]} may not be links; {remedy}")
    edges, file_options = vars(found).get("edges", []), set(map(flag, [*Options.file_options(), "predictions"]))
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    for at, (option, _) in enumerate(pairwise(words)):
        if option in file_options and len(edges) > 1 and words[at + 2 : at + 2 + len(edges)] == edges:
            parser.error(f"{edges[0]} could be links or another file for {option}; {remedy}")
    return vars(found)


def _execute(arguments: list[str]) -> None:
    parser, commands = _parsers()
    if not arguments or arguments[0] not in commands:
        parser.parse_args(arguments)
    # argparse would take the value of `--columns -,source,target` for an option.
    for at in reversed(range(1, len(arguments) - 1)):
        if arguments[at].endswith("columns") and arguments[at + 1].startswith("-,"):
            arguments[at : at + 2] = ["=".join(arguments[at : at + 2])]
    command, keywords = arguments[0], _parse(commands[arguments[0]], arguments[1:])
    if command == "split" and "output" not in keywords:
        raise InputError("split needs -o DIR")
    edges, as_json = keywords.pop("edges", None), keywords.pop("json", False)
    defaults: dict[str, Any] = {"quiet": False} | ({"output": "-"} if command in ("predict", "score") else {})
    result = call(command, edges, defaults | keywords)
    if command == "evaluate":
        from mrlink.pipelines.report import tables, terminal

        print(tables.as_json(result) if as_json else terminal.as_text(result) + "\n", end="")
    elif keywords.get("plan"):
        print("\n".join(f"{number}. {step}" for number, step in enumerate(result["step"].to_pylist(), 1)))
    print(end="", flush=True)


def main(arguments: list[str]) -> int:
    try:
        _execute(list(arguments))
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (MrlinkError, OSError) as error:
        if sys.stderr:
            print(f"mrlink: {explain(error)}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0


def set_up_streams() -> None:
    """Warnings take one line, and text that the locale lacks is escaped."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"mrlink: {printable(str(message))}\n"
