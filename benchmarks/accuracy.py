"""MAP@10 of the learned ranker against the best unlearned score, with one set of defaults for every graph."""

import gzip
import re

import numpy as np

import mrlink
from benchmarks.inputs import real
from benchmarks.measure import heading, row
from mrlink.mr_jobs.scores.learned.ranker import RIVALS

# Name, whether it is directed, and whether features and settings were chosen on it.
GRAPHS = [
    ("facebook_combined.txt.gz", False, True),
    ("ca-GrQc.txt.gz", False, True),
    ("musae_git_edges.csv.gz", False, True),
    ("wiki-Vote.txt.gz", True, True),
    ("ego-twitter.txt.gz", True, False),
    ("fb100-Cornell5.txt.gz", False, False),
    ("musae_twitch_DE_edges.csv.gz", False, False),
    ("ca-CondMat.txt.gz", False, False),
]
TIMED = {
    "CollegeMsg.txt.gz": "source,target,time",
    "sx-mathoverflow.txt.gz": "source,target,time",
    "soc-sign-bitcoinotc.csv.gz": "source,target,-,time",
}
COLUMNS = ("graph", "best single", "its MAP", "learned", "ratio", "candidate recall")


def compare(name, path, **options):
    rivals = [score for score in RIVALS if not score.needs_attributes]
    singles = [score.name for score in rivals if "reposts" in options or not score.needs_reposts]
    result = mrlink.evaluate(path, score=[*singles, "learned"], **options)
    scores = {method: values["map@10"] for method, values in result["methods"].items()}
    best, learned = max(singles, key=scores.get), result["learned"]
    ratio = scores["learned"] / scores[best]
    recall = f"{learned['validation']['candidate recall']:.0%}" + f"; fell back to {learned['fallback']}" * bool(
        learned["fallback"]
    )
    alpha = [f"{fit['alpha']:.2f} (R² {fit['r2']:.2f})"] if (fit := result.get("attachment")) else []
    row(name, best, f"{scores[best]:.4f}", f"{scores['learned']:.4f}", ratio, recall, *alpha)
    return ratio, result


def main():
    heading("10% of links hidden", *COLUMNS)
    ratios = {True: [], False: []}
    for file, directed, tuned in GRAPHS:
        name = file.partition(".")[0]
        ratios[tuned].append(
            compare(name + ", directed" * directed, real(f"graphs/{file}"), directed=directed, holdout=0.1)[0]
        )
        if directed:
            compare(f"{name}, undirected", real(f"graphs/{file}"), holdout=0.1)
    for title, values in {
        "tuning graphs": ratios[True],
        "other graphs": ratios[False],
        "all eight": ratios[True] + ratios[False],
    }.items():
        row(f"geometric mean, {title}", "", "", "", float(np.exp(np.log(values).mean())), "")

    heading("The latest 20% of lines hidden", *COLUMNS, "α")
    for file, columns in TIMED.items():
        path = real(f"temporal/{file}")
        times = [float(re.split("[ ,]", line)[-1]) for line in gzip.decompress(path.read_bytes()).decode().splitlines()]
        for directed in (True, False):
            name = f"{file.partition('.')[0]}, {'un' * (not directed)}directed"
            compare(name, path, columns=columns, directed=directed, before=int(np.quantile(times, 0.8)))

    heading("With reposts, 10% of links hidden, mean of five", *COLUMNS)
    reposts = {
        "reposts": real("reposts/olympics-retweets.tsv"),
        "repost_columns": "source,target,weight",
        "holdout": 0.1,
        "repeats": 5,
    }
    follows = real("reposts/olympics-follows.tsv")
    compare("olympics, undirected", follows, **reposts)
    _, result = compare(
        "olympics, directed", follows, directed=True, combine="ra=0.5,rtp=0.5", borda="ra=0.5,rtp=0.5", **reposts
    )
    groups = result["by_activity"]
    heading(
        "The repost study",
        "method",
        "MAP@10",
        *(f"{group['from']} to {group['to']} reposts ({group['sources']})" for group in groups),
        "precision of the top 100",
    )
    for method, values in result["methods"].items():
        top = dict(zip(*result["top_n"][method].values()))
        row(method, f"{values['map@10']:.3f}", *(f"{group['map'][method]:.3f}" for group in groups), top[100])
    print(f"\nSweep: {result['sweep']}\nChance of a link: {result['chance']}")
