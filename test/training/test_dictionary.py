import numpy as np
import pytest
import torch

from uw_enhance_ros.cli.main import main
from uw_enhance_ros.errors import InputError
from uw_enhance_ros.fusion.dictionary import load_dictionary
from uw_enhance_ros.media.images import write_image
from uw_enhance_ros.training.dictionary import learn_dictionary

pytest.importorskip("sporco")


def upright_stripes(count):
    columns = np.random.default_rng(0).integers(0, 256, (count, 1, 32), np.uint8)
    return list(columns.repeat(32, axis=1))


def test_filters_take_on_the_structure_of_the_images(tmp_path):
    for number, image in enumerate(upright_stripes(10)):
        write_image(tmp_path / f"{number}.png", image)
    (tmp_path / "broken.png").write_text("not a picture")
    command = ["learn-dictionary", str(tmp_path), "-o", str(tmp_path / "out" / "learned")]
    assert (main(command), main(command)) == (0, 1)
    filters = load_dictionary(tmp_path / "out" / "learned")
    assert filters.sum(1).square().sum() > 1.5 * filters.sum(2).square().sum()


def test_the_seed_decides_the_result():
    first, again, other = (learn_dictionary(upright_stripes(2), seed=seed) for seed in (1, 1, 2))
    assert torch.allclose(first, again, atol=1e-4)
    assert not torch.allclose(first, other, atol=0.1)


def test_images_may_differ_in_size_and_type():
    random = np.random.default_rng(0)
    images = [
        random.integers(0, 256, (20, 300, 3), np.uint8),
        random.integers(0, 65536, (33, 17), np.uint16),
        np.zeros((16, 16), np.uint8),
    ]
    assert torch.allclose(
        learn_dictionary(images).flatten(1).norm(dim=1), torch.ones(32), atol=1e-4
    )


@pytest.mark.parametrize(
    ("shapes", "message"),
    [([], "at least one"), ([(8, 40)], "too small"), ([(40, 40)], "too flat")],
)
def test_useless_images_are_refused(shapes, message):
    with pytest.raises(InputError, match=message):
        learn_dictionary([np.zeros(shape, np.uint8) for shape in shapes])
