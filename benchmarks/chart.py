"""Draws docs/speedups.svg from the records that the suites have left in build/."""

import json
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from matplotlib import pyplot, ticker
from matplotlib.axes import Axes

COMPILERS = {"gcc": "GCC 12", "gcc16": "GCC 16", "clang": "Clang 23", "icx": "icx"}


def _summary(suite: str) -> Any:
    return json.loads(Path(f"build/{suite}.json").read_text())["summary"]


def _suites(axes: Axes) -> None:
    totals = {
        "TSVC": _summary("tsvc")[0],
        "Nests": _summary("nests")["cache"]["totals"][0],
        "Intrinsics": _summary("intrinsics")[0],
    }
    for at, (compiler, label) in enumerate(COMPILERS.items()):
        places = [number + (at - 1.5) * 0.21 for number in range(len(totals))]
        bars = axes.bar(places, [total["mean_over"][compiler] for total in totals.values()], 0.2, label=label)
        axes.bar_label(bars, fmt="%.1f", fontsize=8)
    axes.set_xticks(range(len(totals)), [f"{name}\n{total['kernels']} kernels" for name, total in totals.items()])
    axes.set(title="Over each compiler at -O3", ylabel="mean speedup")
    axes.legend(frameon=False)


def _lengths(axes: Axes) -> None:
    cells = _summary("lengths")
    trips = sorted({cell["trips"] for cell in cells})
    for build in dict.fromkeys(cell["build"] for cell in cells):
        compiler, level = build.split("-")
        means = [geometric_mean(c["ratio"] for c in cells if (c["build"], c["trips"]) == (build, n)) for n in trips]
        style = {"color": f"C{list(COMPILERS).index(compiler)}", "linestyle": "-" if level == "O3" else "--"}
        axes.plot(trips, means, marker="o", markersize=3, label=f"{COMPILERS[compiler]} -{level}", **style)
    axes.set(title="Everyday loops, over the same compiler", xlabel="iterations", xscale="log", ylim=(0, None))
    axes.legend(frameon=False, fontsize=8)


def main() -> None:
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "polyvec"})
    figure, panels = pyplot.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    for draw, axes in zip((_suites, _lengths), panels, strict=True):
        draw(axes)
        axes.axhline(1, color="gray", linewidth=0.8)
        axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}x"))
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig("docs/speedups.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
