"""Processing image files."""

from pathlib import Path

from uw_enhance_ros.errors import InputError
from uw_enhance_ros.media.images import IMAGE_SUFFIXES, is_image_name, write_image
from uw_enhance_ros.media.progress import progress
from uw_enhance_ros.media.sources import ImageFootage
from uw_enhance_ros.offline.outputs import Output
from uw_enhance_ros.offline.pipeline import ahead
from uw_enhance_ros.offline.processes import Stage, results_of
from uw_enhance_ros.offline.summary import tally


def convert_images(footage: ImageFootage, output: Output, stage: Stage) -> list[str]:
    """A folder gives a folder, with the same names."""
    folder = footage.path.is_dir()
    if not folder:
        require_image_name(output.path)
    size = sum(path.stat().st_size for path in footage.paths) // stage.frames_per_result
    written = 0
    with (
        output.staged([footage.path, *footage.paths], folder=folder, size=size) as place,
        ahead(results_of(stage.start(), footage)) as results,
        progress(footage.name, footage.count // stage.frames_per_result) as bar,
    ):
        for result in results:
            source, alpha = result.origin
            target = place / source.name if folder else place
            if folder and target.suffix.lower() == ".pgm" and result.frame.ndim == 3:
                target = place / f"{source.name}.ppm"  # it was a Bayer mosaic
            write_image(target, result.frame, alpha)
            written += 1
            bar.update()
    return [tally(footage, written, output.path)]


def require_image_name(path: Path) -> None:
    if not is_image_name(path):
        raise InputError(f"{path} must end in one of {', '.join(IMAGE_SUFFIXES)}")
