import pytest
import timm
import torch
from pydantic import TypeAdapter

from sitewatch.networks.attention import CoordinateAttention, TaskAwareAttention
from sitewatch.networks.imagenet import fold_batch_norms
from sitewatch.networks.presets import MOBILENET, PRESETS, NetworkSpec


def build(spec, classes):
    return TypeAdapter(NetworkSpec).validate_python(spec).build(classes)


@pytest.mark.parametrize(
    ("spec", "classes", "count"),
    [
        ("yolov7-x", 80, 71_344_389),
        ("yolov7-x", 4, 70_832_985),
        ("yolov7-tiny", 80, 6_227_101),
        ("yolov7-tiny", 4, 6_022_129),
        ("tacr-x", 4, 78_495_605),
        ("tacr-tiny", 4, 7_230_897),
        ({"preset": "yolov7-tiny", "coordinate_attention": True}, 4, 6_022_129 + 3_352 + 6_680 + 25_648),
        ({"preset": "yolov7-tiny", "strengthened_neck": True}, 4, 6_022_129 + 739_200),
        ({"preset": "yolov7-tiny", "task_attention": "b"}, 4, 6_022_129 + 433_888),
        ({"preset": "yolov7-tiny", "task_attention": "a"}, 4, 6_022_129 + 87_148),
        ("yolov5-n", 80, 1_872_157),
        ("yolov5-s", 80, 7_235_389),
        ("yolov5-s", 1, 7_022_326),
        ({"preset": "yolov5-n", "stride_4": True}, 80, 1_916_604),
        ({"preset": "yolov5-s", "stride_4": True}, 1, 7_166_216),
        ("enhanced-v5-n", 1, 1_974_390),
        ("enhanced-v5-s", 1, 7_855_254),
    ],
)
def test_parameter_counts(spec, classes, count):
    with torch.device("meta"):
        assert sum(parameter.numel() for parameter in build(spec, classes).parameters()) == count


@pytest.mark.parametrize(
    "spec",
    [*PRESETS, {"preset": "yolov5-n", "backbone_links": True}, {"preset": "yolov5-n", "scsp": True}],
    ids=str,
)
def test_every_parameter_reaches_the_output(spec):
    network = build(spec, 2)
    slots = network.detect(torch.rand(2, 3, 64, 96))
    assert slots.shape == (2, 6, sum(3 * 64 * 96 // stride**2 for stride in network.strides))
    slots.sum().backward()
    assert [name for name, parameter in network.named_parameters() if parameter.grad is None] == []


def test_a_zero_logit_decodes_to_the_anchor_on_its_cell():
    network = build("yolov5-n", 2)
    for parameter in network.predictors.parameters():
        torch.nn.init.zeros_(parameter)
    slots = network.detect(torch.rand(1, 3, 64, 96))
    assert slots[0, :, 12 + 2].tolist() == [12, 4, 28, 20, 0.25, 0.25]  # Row 1, column 2, a 16x16 anchor.


def test_coordinate_attention_is_a_row_gate_times_a_column_gate():
    x = torch.rand(1, 16, 5, 7) + 0.5
    gates = CoordinateAttention(16).eval()(x) / x
    assert torch.allclose(gates, gates[..., :1] * gates[..., :1, :] / gates[..., :1, :1], atol=1e-5)


def test_task_attention_starts_as_relu_and_is_the_larger_of_two_lines():
    attention, x = TaskAwareAttention(8, per_channel=False), torch.randn(2, 8, 4, 4)
    assert torch.equal(attention(x), x.relu())
    attention.coefficients[-1].bias.data = torch.tensor([1.5, 3, -9, -1.5])
    assert torch.allclose(attention(x), torch.maximum(1.5 * x + 0.5, -x - 0.25), atol=1e-6)


@pytest.mark.parametrize("name", [MOBILENET, "resnet18"])
def test_folding_batch_norms_leaves_the_features_as_they_were(name):
    torch.manual_seed(0)
    body, x = timm.create_model(name, features_only=True), torch.rand(4, 3, 64, 64)
    body(x)  # Moves the statistics off their starting values.
    before = body.eval()(x)
    fold_batch_norms(body)
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in body.modules())
    assert all(torch.allclose(a, b, atol=1e-3, rtol=1e-3) for a, b in zip(before, body(x), strict=True))


@pytest.mark.parametrize("preset", ["tacr-small", "yolov5-n"])
def test_freezing_stops_at_the_stride_asked_for(preset):
    backbone = build(preset, 1).backbone
    for stride, learning in ((32, [0, 0, 0, 0]), (8, [0, 0, 1, 1]), (0, [1, 1, 1, 1])):
        backbone.freeze(stride)
        assert [feature.requires_grad for feature in backbone(torch.rand(2, 3, 64, 64))] == learning
