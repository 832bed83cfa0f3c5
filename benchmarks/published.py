"""Published figures beside ours."""

import mrlink
from benchmarks.inputs import real

# AUC in percent with 10% of links hidden (Zhang and Chen 2018, Table 1).
CLASSIC_AUC = {
    name: dict(zip(("cn", "jaccard", "pa", "aa", "ra"), row))
    for name, row in {
        "USAir": (93.80, 89.79, 88.84, 95.06, 95.77),
        "PB": (92.04, 87.41, 90.14, 92.36, 92.46),
        "Yeast": (89.37, 89.32, 82.20, 89.43, 89.45),
        "Celegans": (85.13, 80.19, 74.79, 86.95, 87.49),
        "Power": (58.80, 58.79, 44.33, 58.79, 58.79),
    }.items()
}
# MRR in percent on the fixed split of Li et al. 2023.
CITESEER_MRR = {"cn": 28.34, "aa": 29.37, "ra": 27.61}


def main():
    print("| graph | cn | jaccard | pa | aa | ra |\n|---|---|---|---|---|---|")
    for name, row in CLASSIC_AUC.items():
        ours = mrlink.evaluate(real(f"classic/{name}.txt"), holdout=0.1, repeats=20, score=list(row))["methods"]
        print(
            f"| {name} |",
            " | ".join(f"{100 * ours[score]['auc']:.2f} ({value:.2f})" for score, value in row.items()),
            "|",
        )
    train, test, negatives = (real(f"citeseer/{name}.txt") for name in ("train_pos", "test_pos", "test_neg"))
    ours = mrlink.evaluate(train, test=test, negatives=negatives, score=list(CITESEER_MRR))["methods"]
    print(
        "Citeseer MRR:",
        ", ".join(f"{score} {100 * ours[score]['mrr']:.2f} ({value})" for score, value in CITESEER_MRR.items()),
    )
