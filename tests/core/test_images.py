import numpy as np
import pytest
from PIL import Image

from sitewatch.core.errors import InputError
from sitewatch.files.images import files_under, read_image, read_size

GREY = np.tile(np.linspace(20, 230, 48).astype(np.uint8), (32, 1))
RGB = Image.fromarray(GREY).convert("RGB")


def save_turned(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    RGB.rotate(90, expand=True).save(path, exif=exif, quality=95)


WAYS = {
    "turned.jpg": save_turned,
    "turned.webp": save_turned,
    "really-png.jpg": lambda path: RGB.save(path, "PNG"),
    "alpha.png": lambda path: RGB.convert("RGBA").save(path),
    "grey.png": lambda path: RGB.convert("L").save(path),
    "cmyk.jpg": lambda path: RGB.convert("CMYK").save(path, quality=95),
    "deep.png": lambda path: Image.fromarray(GREY.astype(np.uint16) * 257).save(path),
}


@pytest.mark.parametrize("name", WAYS)
def test_every_way_of_saving_a_picture_reads_the_same(tmp_path, name):
    WAYS[name](tmp_path / name)
    assert read_size(tmp_path / name) == (48, 32)
    assert np.abs(read_image(tmp_path / name) - np.asarray(RGB, int)).max() <= 4


def test_a_cut_off_picture_is_named(tmp_path):
    RGB.save(tmp_path / "a.png")
    (tmp_path / "a.png").write_bytes((tmp_path / "a.png").read_bytes()[:60])
    with pytest.raises(InputError, match=r"a\.png: .*truncated"):
        read_image(tmp_path / "a.png")


def test_pictures_are_listed_in_number_order_without_hidden_files(tmp_path):
    for name in ("10.jpg", "2.JPG", "._2.jpg", "notes.txt"):
        (tmp_path / name).touch()
    assert [path.name for path in files_under(tmp_path)] == ["2.JPG", "10.jpg"]


def test_listing_pictures_follows_links_to_files_but_not_to_folders(tmp_path):
    for name in ("a/1.jpg", ".hidden/2.jpg", "folder.jpg/3.jpg"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    for name, target in {"linked.jpg": "a/1.jpg", "broken.jpg": "gone", "loop.jpg": "loop.jpg", "a/up": ""}.items():
        (tmp_path / name).symlink_to(tmp_path / target)
    assert files_under(tmp_path) == [tmp_path / name for name in ("a/1.jpg", "folder.jpg/3.jpg", "linked.jpg")]
    assert files_under(tmp_path / "a/1.jpg") == files_under(tmp_path / "gone") == []
