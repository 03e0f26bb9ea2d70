import random
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from sitewatch.core.errors import InputError
from sitewatch.core.sample import Dataset, Label, Sample
from sitewatch.datasets.reading import read_labels
from sitewatch.datasets.writing import WRITERS, write_dataset


def by_picture(dataset):
    return {
        sample.image.stem: sorted((label.name, *label.box) for label in sample.labels) for sample in dataset.samples
    }


@pytest.mark.parametrize(
    "copy", ["coco-a", "coco-b/instances_v2.json", "cvat", "yolo", "yolo/obj.data", "csv/all_bounding_boxes.csv"]
)
def test_six_copies_of_one_data_set_give_the_same_boxes(data, copy):
    voc, other = (read_labels(data / "formats/same-labels" / name) for name in ("voc", copy))
    assert (sum(len(sample.labels) for sample in voc.samples), other.remarks) == (273, [])
    assert any(sample.ignored.any() for sample in voc.samples)
    expected, found = by_picture(voc), by_picture(other)
    assert found.keys() == expected.keys()
    for name, labels in expected.items():
        for kind, *box in labels:
            assert any(each[0] == kind and np.abs(np.subtract(each[1:], box)).max() <= 1 for each in found[name])
        assert len(labels) == len(found[name])


def test_kitti_inria_and_mot(data):
    kitti = read_labels(data / "formats/kitti").samples[1]
    assert (kitti.image.name, kitti.ignored.tolist()) == ("000001.jpg", [False] * 3 + [True] * 4)
    assert kitti.labels[0] == Label("Truck", (599.41, 156.4, 629.75, 189.25))
    inria = read_labels(data / "formats/inria")
    assert (inria.samples[0].size, inria.samples[0].labels[0]) == ((818, 976), Label("person", (261, 109, 511, 705)))
    with pytest.raises(InputError, match=r"such as crop001001\.png, can be found"):
        inria.pictured()
    mot = read_labels(data / "tracking/TUD-Campus")
    assert (len(mot.samples), mot.classes, {label.id for label in mot.samples[0].labels} >= {1, 2}) == (
        71,
        ("person",),
        True,
    )


@pytest.mark.parametrize("kind", WRITERS)
def test_what_is_written_is_read_back(tmp_path, kind):
    rng, classes, samples = random.Random(kind), ("=1+1", "Straße <b>", "no", "7"), []
    for index in range(12):
        (tmp_path / str(index)).mkdir()
        Image.new("RGB", (200 + index, 100)).save(image := tmp_path / str(index) / "same.name.png")
        labels = [
            Label(
                rng.choice(classes),
                (x := rng.uniform(0, 99), 5, x + 50, 95.5),
                rng.random() < 0.3,
                number + 1,
                "phone",
                0.5,
            )
            for number in range(index % 3)
        ]
        samples.append(Sample(image, (200 + index, 100), labels, split="val" if index < 4 else "train"))
    losses = write_dataset(Dataset(classes, samples), kind, tmp_path / "out")
    lost = {"yolo": {"ignored": False, "id": None}, "mot": {}}.get(kind)
    assert bool(losses) == (lost is not None)
    read = sorted(read_labels(tmp_path / "out").samples, key=lambda sample: sample.size)
    assert [(sample.size, sample.split) for sample in read] == [(sample.size, sample.split) for sample in samples]
    for before, after in zip(samples, read, strict=True):
        assert after.boxes == pytest.approx(before.boxes, abs=0.02)
        kept = [label if lost is None else replace(label, behaviour="", score=None, **lost) for label in before.labels]
        assert [replace(each, box=None, area=None) for each in after.labels] == [
            replace(each, box=None) for each in kept
        ]
    assert len(read_labels(tmp_path / "out", split="valid").samples) == 4


VOC = """<annotation><filename>old name.jpg</filename><size><width>0</width><height>0</height></size>
<object><name>person</name>
<part><name>hand</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>5</xmax><ymax>5</ymax>
</bndbox></part>
<difficult>1</difficult><bndbox><xmin>10.5</xmin><ymin>20</ymin>
<xmax>205</xmax><ymax>90</ymax></bndbox></object></annotation>"""


def test_voc_as_it_comes(tmp_path):
    for folder in ("Annotations", "JPEGImages"):
        (tmp_path / folder).mkdir()
    Image.new("RGB", (200, 100)).save(tmp_path / "JPEGImages/A.PNG")
    for name, text in {"a": VOC, "lonely": VOC, "broken": VOC[:99]}.items():
        (tmp_path / f"Annotations/{name}.xml").write_text(text)
    with pytest.raises(InputError, match=r"broken\.xml: not readable as XML"):
        read_labels(tmp_path)
    dataset = read_labels(tmp_path, strict=False)
    (sample,) = dataset.pictured().samples
    assert (sample.size, sample.labels) == ((200, 100), [Label("person", (10.5, 20, 200, 90), ignored=True)])
    assert [remark.split("/")[-1] for remark in dataset.remarks] == ["lonely.xml: its picture old name.jpg is missing"]


def test_our_csv_as_a_spreadsheet_saves_it(tmp_path):
    for name in "ab":
        Image.new("RGB", (2000, 100)).save(tmp_path / f"{name}.jpg")
    text = "Boxes;;\r\n;;\r\nFile;CLASS;XMin;YMin;XMax;YMax;Id;Behaviour\r\n;;\r\n"
    text += "A.JPG;person;1,5;2;30;40;7;phone\r\nb.jpg;;\r\n"
    (tmp_path / "labels.csv").write_text(text, encoding="utf-8-sig")
    assert [sample.labels for sample in read_labels(tmp_path).samples] == [
        [Label("person", (1.5, 2, 30, 40), id=7, behaviour="phone")],
        [],
    ]
    (tmp_path / "labels.csv").write_text(text + "b.jpg;Person ;1;2;3;4")
    assert read_labels(tmp_path).classes == ("person",)
    (tmp_path / "labels.csv").write_text(text.replace(";30;", ";1,300;"))
    with pytest.raises(InputError, match=r"line 5: xmax is '1,300', not clear"):
        read_labels(tmp_path)


def test_labelimgs_yolo_folder_and_a_cvat_video(tmp_path):
    for name in ("frame_000000", "frame_000001"):
        Image.new("RGB", (200, 100)).save(tmp_path / f"{name}.png")
    (tmp_path / "classes.txt").write_text("hard hat\nperson\n")
    (tmp_path / "frame_000001.txt").write_text("1 0.5 0.5 0.5 0.5")
    assert by_picture(read_labels(tmp_path)) == {"frame_000000": [], "frame_000001": [("person", 50, 25, 150, 75)]}
    boxes = "".join(f'<box frame="{n}" outside="{n}" xtl="1" ytl="2" xbr="3" ybr="4"/>' for n in (0, 1))
    (tmp_path / "a.xml").write_text(f'<annotations><track id="5" label="person">{boxes}</track></annotations>')
    assert [sample.labels for sample in read_labels(tmp_path / "a.xml").samples] == [
        [Label("person", (1, 2, 3, 4), id=5)],
        [],
    ]
    shutil.copy(tmp_path / "frame_000000.png", tmp_path / "labels.txt")
    with pytest.raises(InputError, match="not labels in a known format"):
        read_labels(tmp_path / "labels.txt")
