"""Draw error against model size from the results of tables.py: python tables_figure.py RESULTS.tsv FIGURE.png"""

import sys

import matplotlib.pyplot as plt
import pandas as pd

LEARNERS = {
    "auto100": ("kernsift, 100 objects", "#0072b2"),
    "auto": ("kernsift, no limit", "#009e73"),
    "catboost": ("CatBoost", "#555555"),
    "lightgbm": ("LightGBM", "#d55e00"),
}
TICKS = (0.5, 0.7, 1, 1.4, 2, 3)

if __name__ == "__main__":
    means = pd.read_csv(sys.argv[1], sep="\t").groupby(["learner", "table"]).mean()
    figure, axes = plt.subplots(figsize=(7, 3.8), layout="constrained")
    axes.axhline(1, color="#bbbbbb", linewidth=1, zorder=0)
    for learner, (label, colour) in LEARNERS.items():
        ratios = (means.loc[learner, "error"] + 0.01) / (means.loc["catboost", "error"] + 0.01)
        sizes = means.loc[learner, "kilobytes"]
        axes.scatter(sizes, ratios, s=14, color=colour, alpha=0.45, linewidths=0)
        axes.scatter(sizes.median(), ratios.median(), s=130, color=colour, edgecolors="white", label=label)
    axes.set(xscale="log", xlabel="size of the model's file, KB", ylabel="error over CatBoost's (lower is better)")
    axes.set_yscale("log")
    axes.set_yticks(TICKS, map(str, TICKS))
    axes.set_yticks([], minor=True)
    axes.set_title("Each small dot is a real table. A large dot is the median of both.", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    figure.savefig(sys.argv[2], dpi=120)
