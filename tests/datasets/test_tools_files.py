"""Label files as labelling tools really write them, and mutations of those."""

import json
import random
import time
import tracemalloc

import pytest
import yaml
from PIL import ExifTags, Image, ImageOps

from sitewatch.config.site import Site
from sitewatch.core.errors import InputError, SettingsError, SitewatchError
from sitewatch.datasets.formats.mot import read_mot
from sitewatch.datasets.reading import read_labels
from sitewatch.datasets.timelines import read_episodes
from sitewatch.files.yaml_files import read_yaml


def cvat(shapes, more=""):
    return f'<annotations><image name="a.jpg" width="320" height="240" {more}>{shapes}</image></annotations>'


def coco(categories=({"id": 1, "name": "cup"},), **image):
    image = {"id": 1, "file_name": "a.jpg"} | image
    box = {"image_id": 1, "category_id": 1, "bbox": [10, 20, 30, 40]}
    return json.dumps({"images": [image], "categories": categories, "annotations": [box]})


def labelme(kind, points):
    return json.dumps({"shapes": [{"label": "cup", "points": points, "shape_type": kind}], "imagePath": "..\\a.jpg"})


def label_studio(**value):
    result = {"type": "rectanglelabels", "original_width": 320, "original_height": 240}
    done = {"result": [result | {"value": value | {"rectanglelabels": ["cup"]}}]}
    return json.dumps([{"data": {"image": "/data/upload/1/a.jpg"}, "annotations": [done]}])


ONE_CUP = [
    ("l.xml", cvat('<box label="cup" xtl="110" ytl="110" xbr="210" ybr="130" rotation="90"/>'), (150, 70, 170, 170)),
    ("l.xml", cvat('<ellipse label="cup" cx="100" cy="100" rx="30" ry="10" rotation="90"/>'), (90, 70, 110, 130)),
    ("l.xml", cvat('<mask label="cup" rle="0, 9" left="5" top="6" width="3" height="3"/>'), (5, 6, 8, 9)),
    ("a.json", labelme("rectangle", [[200.5, 40], [120, 210]]), (120, 40, 200.5, 210)),
    ("a.json", labelme("circle", [[50, 50], [53, 54]]), (45, 45, 55, 55)),
    ("p.json", label_studio(x=10, y=90, width=25, height=-50), (32, 96, 112, 216)),
    ("p.json", label_studio(x=50, y=25, width=25, height=10, rotation=90), (136, 60, 160, 140)),
    ("l.json", coco(file_name="..\\..\\label-studio\\media\\a.jpg"), (10, 20, 40, 60)),
    ("l.json", coco([{"id": 0, "name": "all"}, {"id": 1, "name": "cup", "supercategory": "all"}]), (10, 20, 40, 60)),
]


def folder_with(root, files):
    for name, text in {"a.jpg": None, **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (320, 240)).save(root / name) if text is None else (root / name).write_text(text)
    return root


def boxes_in(dataset):
    return [[label.box for label in sample.labels] for sample in dataset.samples]


@pytest.mark.parametrize(("name", "text", "box"), ONE_CUP)
def test_a_shape_is_read_as_its_upright_box(tmp_path, name, text, box):
    for path in (folder_with(tmp_path, {name: text}), tmp_path / name):
        dataset = read_labels(path)
        assert (dataset.classes, boxes_in(dataset)) == (("cup",), [[pytest.approx(box)]])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("l.xml", cvat('<skeleton label="cup"/>'), "kind 'skeleton' has no box"),
        ("a.json", labelme("point", [[1, 2]]), "kind 'point' has no box"),
        ("l.json", coco([{"id": 1, "name": " "}]), "a class has no name"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read_labels(folder_with(tmp_path, {name: text}))


def test_the_splits_that_voc_and_cvat_state_are_kept(tmp_path):
    voc = {f"Annotations/{name}.xml": "<annotation></annotation>" for name in "bc"}
    voc |= {"JPEGImages/b.jpg": None, "JPEGImages/c.jpg": None}
    voc |= {
        f"ImageSets/Main/{split}.txt": names for split, names in (("train", "b"), ("val", "c"), ("trainval", "b\nc"))
    }
    assert [each.image.name for each in read_labels(folder_with(tmp_path / "voc", voc), split="val").samples] == [
        "c.jpg"
    ]
    (sample,) = read_labels(folder_with(tmp_path / "cvat", {"l.xml": cvat("", 'subset="Validation"')})).samples
    assert sample.split == "val"


def test_frames_of_a_cvat_video_with_nobody_in_them_are_negatives(tmp_path):
    track = '<track id="0" label="cup"><box frame="1" outside="0" xtl="1" ytl="2" xbr="3" ybr="4"/></track>'
    files = {f"images/frame_{frame:06}.png": None for frame in range(3)} | {
        "l.xml": f"<annotations>{track}</annotations>"
    }
    assert boxes_in(read_labels(folder_with(tmp_path, files))) == [[], [(1, 2, 3, 4)], []]


def test_key_points_are_no_polygon(tmp_path):
    files = {"data.yaml": "train: images\nkpt_shape: [2, 3]\nnames: [person]", "images/b.jpg": None}
    files["labels/b.txt"] = "0 0.8 0.65 0.1 0.5 0.8 0.45 2 0.78 0.6 1"
    assert boxes_in(read_labels(folder_with(tmp_path, files))) == [[pytest.approx((240, 96, 272, 216))]]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_labels_on_the_stored_pixels_of_a_turned_photograph_turn_with_it(tmp_path, orientation):
    picture, exif = Image.new("L", (320, 240)), Image.Exif()
    picture.paste(255, (10, 20, 40, 60))
    exif[ExifTags.Base.Orientation] = orientation
    picture.save(folder_with(tmp_path, {"l.json": coco(file_name="b.png", width=320, height=240)}) / "b.png", exif=exif)
    assert boxes_in(read_labels(tmp_path)) == [[ImageOps.exif_transpose(Image.open(tmp_path / "b.png")).getbbox()]]


def test_mot_with_its_own_classes_and_with_no_ids(tmp_path):
    rows = "1,-1,1,1,9,9,1,1,1\n1,-1,20,20,9,9,1,2,1\n"
    folder_with(tmp_path, {"gt/gt.txt": rows, "gt/labels.txt": "car\nperson\n", "img1/000001.jpg": None})
    (sample,) = read_labels(tmp_path).samples
    assert [(label.name, label.id) for label in sample.labels] == [("car", None), ("person", None)]
    assert read_mot(tmp_path / "gt/gt.txt").counted.tolist() == [False, True]


def test_an_unsplit_set_converts_to_yolo_that_names_a_validation_split(cli, tmp_path):
    assert (
        cli("data", "convert", folder_with(tmp_path / "in", {"l.json": coco()}), "--to", "yolo", "--out", "o").status
        == 0
    )
    assert {"train", "val"} <= yaml.safe_load((tmp_path / "o/data.yaml").read_text()).keys()
    assert len(read_labels(tmp_path / "o").samples) == 1


def test_an_unclosed_quote_is_refused_by_its_line(tmp_path):
    (tmp_path / "true.csv").write_text('source,kind,start,end,note\na,smoke,1,2,"6 inch\na,phone,5,15,x\n')
    with pytest.raises(InputError, match="line 2: a quote"):
        read_episodes(tmp_path / "true.csv")


def test_yaml_whose_aliases_stand_for_billions_of_values_is_refused(tmp_path):
    lines = ["a0: &a0 [x]", *(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 12))]
    (tmp_path / "site.yaml").write_text("\n".join(lines))
    with pytest.raises(SettingsError, match="aliases"):
        read_yaml(tmp_path / "site.yaml")


SITE = """cameras:
  yard:
    aspect: 16:9
    zones: {a: [[0, 0], [1, 0], [1, 1]]}
    rules: [{kind: crowd, people: 2, days: mon}]
"""
MUTATED = [
    *((name, text, read_labels) for name, text, _ in ONE_CUP),
    ("gt.txt", "1,1,1,1,9,9,1,1,1\n2,1,20,20,9,9,1,1,1\n", read_labels),
    ("site.yaml", SITE, Site.load),
    ("true.csv", 'source,kind,start,end\n"a b",smoke,1,0:02.5\n', read_episodes),
]


@pytest.mark.parametrize(("name", "text", "read"), MUTATED)
def test_a_mutated_file_is_read_or_refused_with_a_message(tmp_path, name, text, read):
    folder_with(tmp_path, {})
    pieces = [*'"[]{}<>,:\n-. \0', "", "1e999", "nan", "9" * 30, "null", "é", "&a", "*a", "../"]
    for seed in range(60):
        rng = random.Random(seed)
        start = rng.randrange(len(text))
        (tmp_path / name).write_text(text[:start] + rng.choice(pieces) + text[start + rng.choice([0, 1, 1, 3, 20]) :])
        began = time.process_time()
        tracemalloc.start()
        try:
            samples = getattr(read(tmp_path / name), "samples", [])
            for sample in (sample for sample in samples if sample.image.exists()):
                for x1, y1, x2, y2 in (label.box for label in sample.labels):
                    assert (0 <= x1 < x2 <= sample.size[0], 0 <= y1 < y2 <= sample.size[1]) == (True, True), seed
        except SitewatchError as error:
            assert name in str(error) or str(tmp_path) in str(error), seed
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert (time.process_time() - began < 10, peak < 200e6) == (True, True), seed
