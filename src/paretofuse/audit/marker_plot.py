"""A numbered picture of the markers, from which to choose `origin` and to spot a wrong layout."""

import io
import re
import warnings
from collections.abc import Iterable

from paretofuse.features.extraction import extract_file
from paretofuse.features.tables.settings import MarkerSettings
from paretofuse.home import home, private_folder
from paretofuse.store import digests, files

BLUE, ORANGE = "#1f5fa8", "#c2410c"


def write_marker_plot(name: str, modality: MarkerSettings, clip: str) -> str:
    """It goes into our own home, under a name made from its content, so it replaces nothing."""
    features = extract_file(modality.build(), clip)
    assert features
    means = dict(zip(features.names, features.values.tolist(), strict=True))
    numbers = [int(match[1]) for each in means if (match := re.fullmatch(r"x_(\d+)_mean", each))]
    points = [(n, means[f"x_{n}_mean"], means[f"y_{n}_mean"]) for n in numbers]
    image = _draw(points, modality.origin, files.file_name(clip))
    path = str(private_folder(home() / "plots") / f"{name}-{digests.of_bytes(image)[:8]}.png")
    files.write(path, image)
    return path


def _draw(points: Iterable[tuple[int, float, float]], origin: int | None, title: str) -> bytes:
    from matplotlib.figure import Figure  # slow to import, and many corpora have no markers

    figure = Figure((9, 9), dpi=130, layout="constrained")
    axes = figure.subplots()
    for number, x, y in points:
        colour = ORANGE if number == origin else BLUE
        text = f"{number} (origin)" if number == origin else str(number)
        axes.plot(x, y, "o", color=colour, ms=3)
        axes.annotate(text, (x, y), (2, 2), textcoords="offset points", size=8, color=colour)
    axes.set_title(f"Mean positions in {title}", parse_math=False)  # a file's name stays text
    axes.set(xlabel="x", ylabel="y, downward as in an image", aspect="equal")
    axes.invert_yaxis()
    image = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # of letters that the font lacks
        figure.savefig(image, format="png", metadata={"Software": None})
    return image.getvalue()
