import numpy as np
import pytest
from PIL import Image, ImageOps

from uw_enhance_ros.errors import InputError
from uw_enhance_ros.media.images import list_images, read_image, write_image


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_agrees_with_pillow(orientation, suffix, reef, tmp_path):
    picture = Image.fromarray(reef)
    picture.getexif()[0x0112] = orientation
    picture.save(tmp_path / f"a{suffix}", exif=picture.getexif().tobytes())
    expected = np.array(ImageOps.exif_transpose(picture))[..., ::-1]
    assert np.abs(read_image(tmp_path / f"a{suffix}").frame - expected.astype(int)).mean() < 5


def test_alpha_and_sixteen_bits_survive(reef, tmp_path):
    frame = reef * np.uint16(257) ^ np.uint16(1)
    write_image(tmp_path / "tiefe ü.PNG", frame, frame[..., 0])
    picture = read_image(tmp_path / "tiefe ü.PNG")
    assert np.array_equal(picture.frame, frame) and np.array_equal(picture.alpha, frame[..., 0])
    write_image(tmp_path / "a.bmp", frame)
    assert np.array_equal(read_image(tmp_path / "a.bmp").frame, reef)


def test_a_folder_is_listed_as_people_count(tmp_path):
    with pytest.raises(InputError, match="no images"):
        list_images(tmp_path)
    for name in ("frame10.JPG", "Frame2.png", "._frame3.jpg", "notes.txt"):
        (tmp_path / name).touch()
    assert [path.name for path in list_images(tmp_path)] == ["Frame2.png", "frame10.JPG"]
