"""nDCG@10 by suite, one mark for each system."""

from pathlib import Path

from benchmarks.peers import Json
from benchmarks.results import role_of
from benchmarks.suites import REAL_APIS
from benchmarks.systems import OURS, OURS_EMBEDDED, PEERS
from benchmarks.targets import ndcg
from graphify_core.model.errors import SourceError

# A shape for each as well as a colour, so that the chart reads without colour.
_PEER_MARKS = zip(
    "sD^vPX*",
    ("#7f7f7f", "#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#000000"),
    strict=True,
)
_STYLES = {
    OURS: {"marker": "o", "color": "#0060b0", "s": 80, "label": "graphify"},
    OURS_EMBEDDED: {
        "marker": "o",
        "facecolors": "none",
        "edgecolors": "#0060b0",
        "s": 80,
        "label": "graphify with embeddings",
    },
    **{
        name: {"marker": marker, "color": colour, "s": 34, "label": peer.label, "alpha": 0.8}
        for (name, peer), (marker, colour) in zip(PEERS.items(), _PEER_MARKS, strict=True)
    },
}


def draw_chart(results: Json, path: Path) -> None:
    """Write the chart, in the format that the path's suffix names."""
    from matplotlib.figure import Figure

    quality = results["quality"]
    if not quality:
        raise SourceError("There is nothing to chart. Run the quality part first.")
    roles = {name: role_of(results, name) for name in sorted(quality) if name not in REAL_APIS}
    groups = {
        "Training data: real APIs": [name for name in REAL_APIS if name in quality],
        "Training data: other suites": [name for name in roles if roles[name] == "training"],
        "Validation set": [name for name in roles if roles[name] == "validation"],
        "Not fitted on": [name for name in roles if roles[name] == "other"],
    }
    groups = {title: suites for title, suites in groups.items() if suites}
    figure = Figure(
        figsize=(8.5, 1.6 + 0.28 * len(quality) + 0.2 * len(groups)), layout="constrained"
    )
    heights = [len(suites) for suites in groups.values()]
    panels = figure.subplots(len(groups), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    marks = {}
    for axes, (title, suites) in zip(panels, groups.items(), strict=True):
        for system, style in _STYLES.items():
            values = {row: ndcg(quality[name], system) for row, name in enumerate(suites)}
            if ran := {row: value for row, value in values.items() if value is not None}:
                marks[system] = axes.scatter(list(ran.values()), list(ran), zorder=3, **style)
        axes.set_yticks(range(len(suites)), suites)
        axes.set(xlim=(0, 101), ylim=(len(suites) - 0.5, -0.5))
        axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
        axes.grid(color="#e6e6e6")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    panels[-1].set_xlabel("nDCG@10 times 100 (higher is better)")
    handles = [marks[system] for system in _STYLES if system in marks]
    figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        figure.savefig(path, dpi=130)
    except ValueError as error:
        raise SourceError(f"Cannot draw {path}: {error}") from None
