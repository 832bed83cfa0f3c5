"""The report's plots, as SVG or PDF."""

import io
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import setp
from matplotlib.figure import Figure

from mrlink.mr_jobs.scores.registry import SCORES

# The Okabe-Ito colours, which survive colour blindness, and four dark ones. Dashes tell neighbours apart.
_COLOURS = [
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#000000",
    "#7F7F7F",
    "#5D3A9B",
    "#994F00",
]
_DASHES = ["-", "--", "-.", ":"]
_MARKERS = "os^D"  # for a single point
_STYLE: Any = {
    "svg.hashsalt": "mrlink",
    "pdf.fonttype": 42,  # publishers refuse the default kind
    "font.size": 11,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_LEFT_OUT = {"svg": ["Date", "Creator", "Format", "Type"], "pdf": ["CreationDate"]}  # so that runs give the same bytes
_SHOWN_FEATURES = 15
_LEAST_HITS = 10  # a precision that rests on fewer is mostly luck, and would set the scale of its plot

_drawing = threading.Lock()  # matplotlib's settings and fonts are one for the process


class Plot(NamedTuple):
    title: str
    caption: str
    pictures: dict[str, bytes]  # by their form


def plots(result: dict[str, Any], forms: list[str]) -> list[Plot]:
    with _drawing, rc_context(_STYLE):
        return [
            Plot(title, caption, {form: _picture(axes, form) for form in forms})
            for title, caption, axes in _draw(result)
        ]


def _picture(axes: Any, form: str) -> bytes:
    axes.figure.savefig(file := io.BytesIO(), format=form, metadata=dict.fromkeys(_LEFT_OUT[form]))
    return file.getvalue()


def _short(value: float, _: Any = None) -> str:
    for size, letter in (1e6, "M"), (1e3, "k"):
        if value >= size:
            return f"{value / size:g}{letter}"
    return np.format_float_positional(value, precision=6, fractional=False, trim="-")


def _axes(x: str, y: str, log: str = "") -> Any:
    axes = Figure(figsize=(5.2, 4.2), layout="constrained").add_subplot(xlabel=x, ylabel=y)
    axes.grid(color="#e6e6e6")
    axes.set_axisbelow(True)
    for name in log:
        _make_logarithmic(axes, name)
    return axes


def _make_logarithmic(axes: Any, name: str) -> None:
    """With plain labels. matplotlib's own are formulas, which are switched off so that users' names stay text."""
    axes.set(**{f"{name}scale": "log"})
    getattr(axes, f"{name}axis").set_major_formatter(_short)
    getattr(axes, f"{name}axis").set_minor_formatter("")


def _lines(axes: Any, series: dict[str, tuple[Any, Any]], marker: str = "") -> Any:
    for at, (name, (x, y)) in enumerate(series.items()):
        dash, dot, size = ("", _MARKERS[at % 4], 9) if len(x) == 1 else (_DASHES[at % 4], marker, 4)
        axes.plot(x, y, linestyle=dash, color=_COLOURS[at % len(_COLOURS)], marker=dot, markersize=size, label=name)
    columns = max(1, 44 // (max(map(len, series)) + 4))
    axes.figure.legend(loc="outside lower center", ncols=min(columns, 4), frameon=False, fontsize=10)
    return axes


def _precision_lines(axes: Any, series: dict[str, tuple[Any, Any]]) -> Any:
    """On a large graph precision spans powers of ten, and on a plain scale only its peak would show."""
    values = [value for _, precision in series.values() for value in precision if value > 0]
    if not values or max(values) <= 30 * min(values):
        return _lines(axes, series)
    _make_logarithmic(axes, "y")
    return _lines(axes, {name: _above_zero(*curve) for name, curve in series.items()})


def _above_zero(x: list[float], y: list[float]) -> tuple[list[float], list[float]]:
    return [at for at, value in zip(x, y) if value > 0], [value for value in y if value > 0]


def _bars(axes: Any, values: dict[str, float], colours: Any) -> Any:
    axes.barh(list(values), list(values.values()), color=colours)
    axes.invert_yaxis()
    axes.locator_params("x", nbins=4)  # long names leave little room
    axes.grid(False, axis="y")
    return axes


def _slant_labels(axes: Any) -> None:
    setp(axes.get_xticklabels(), rotation=45, ha="right", rotation_mode="anchor")


def _steady(x: list[float], precision: list[float], hits: list[float]) -> tuple[list[float], list[float]]:
    """A curve without its head, unless little else is left."""
    start = next((at for at, count in enumerate(hits[:-3]) if count >= _LEAST_HITS), 0)
    return x[start:], precision[start:]


def _span(row: dict[str, Any]) -> str:
    return str(row["from"]) if row["from"] == row["to"] else f"{row['from']}–{row['to']}"


def _draw(result: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    methods, key = list(result["methods"]), f"map@{result['task']['top_k']}"
    metric = key.upper()
    order = sorted(methods, key=lambda name: -result["methods"][name][key])
    axes = _bars(
        _axes(metric, "method"),
        {name: result["methods"][name][key] for name in order},
        [_COLOURS[methods.index(name) % len(_COLOURS)] for name in order],
    )
    axes.hlines(order, *zip(*(result["intervals"][name][key] for name in order)), color="#444444", linewidth=2)
    yield "Which method wins", "Lines are 95% bootstrap intervals over sources.", axes
    axes = _axes("share of suggestions that go to 1% of targets", metric)
    points = {name: ([each["top_share"]], [each[key]]) for name, each in result["methods"].items()}
    _lines(axes, points).set(xlim=(0, 1.03), ylim=(0, None))
    yield "Accuracy and concentration", "Further right, more people are shown the same few accounts.", axes

    for name, title, label in (
        ("by_degree", "By degree", "neighbours of the source"),
        ("by_activity", "Less and more active reposters", "reposts by the source"),
    ):
        if rows := result.get(name):
            axes = _lines(
                _axes(label, metric),
                {method: (list(map(_span, rows)), [row["map"][method] for row in rows]) for method in methods},
                "o",
            )
            _slant_labels(axes)
            yield title, "Sources in each group: " + ", ".join(f"{row['sources']:,}" for row in rows) + ".", axes
    if "all_pairs" in result:
        yield from _over_all_pairs(result, metric)
    if fit := result.get("attachment"):
        axes = _axes("degree before the split", "mean new links gained", "xy")
        line = [fit["factor"] * degree ** fit["alpha"] for degree in fit["degree"]]
        _lines(
            axes, {"observed": (fit["degree"], fit["gain"]), f"degree^{fit['alpha']:.2f}": (fit["degree"], line)}, "o"
        )
        yield "Preferential attachment", f"α = {fit['alpha']:.2f}, with R² = {fit['r2']:.2f} on logarithms.", axes
    if classes := result.get("learned", {}).get("calibration"):
        predicted, sizes = classes["predicted"], ", ".join(f"{count:,}" for count in classes["pairs"])
        series = {"observed": (predicted, classes["observed"]), "perfect": ([0, 1], [0, 1])}
        yield (
            "How well the ranker is calibrated",
            f"Its chances assume that a tenth of the links are missing. Candidates in each class: {sizes}.",
            _lines(_axes("mean predicted chance", "share that are test links"), series, "o"),
        )
    if importance := result.get("learned", {}).get("importance"):
        shown = dict(list(importance.items())[:_SHOWN_FEATURES])
        yield (
            "What the ranker uses",
            "The features that improved its trees most.",
            _bars(_axes("share of gain", "feature"), shown, _COLOURS[0]),
        )


def _over_all_pairs(result: dict[str, Any], metric: str) -> Iterator[tuple[str, str, Any]]:
    basis = result["all_pairs"]
    source = f"From all candidates of {'a seeded sample of ' * basis['sampled']}{basis['sources']:,} sources."
    if basis["drawn_for"] == list(result["methods"]):
        source = "From the test links and a weighted sample of the non-links."
    series = {
        name: _steady(curve["recall"], curve["precision"], [share * basis["test_links"] for share in curve["recall"]])
        for name, curve in result["curves"].items()
    }
    yield (
        "Precision and recall",
        f"As the threshold falls. {source}",
        _precision_lines(_axes("recall", "precision"), series),
    )
    series = {
        name: _steady(top["n"], top["precision"], [n * share for n, share in zip(top["n"], top["precision"])])
        for name, top in result["top_n"].items()
    }
    yield (
        "Precision of the top N",
        source,
        _precision_lines(_axes("N, the number of best pairs", "precision", "x"), series),
    )
    for name, chance in result["chance"].items():
        label = SCORES[name].counts
        axes = _axes(f"{label} (lower end of each class)", "share that became links")
        axes.plot(list(map(str, chance["count"])), chance["chance"], "o-", color=_COLOURS[0])
        yield f"Chance of a link by {label}", source, axes
    if sweep := result["sweep"]:
        one, other = sweep["scores"]
        weights = [f"{weight:g}" for weight in sweep["weight"]]
        axes = _lines(
            _axes(f"weight of {other}; the rest goes to {one}", metric),
            {f"--{kind}": (weights, sweep[kind]) for kind in ("combine", "borda")},
            "o",
        )
        _slant_labels(axes)
        yield (
            f"Combining {one} and {other}",
            f"Over {sweep['sources']:,} sources. The best weight here has seen the test links.",
            axes,
        )
