"""Named networks: the papers' sizes, their plain baselines, and the small ones that ship."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from sitewatch.networks.enhanced import EnhancedSpec
from sitewatch.networks.tacr import TacrSpec

MOBILENET = "mobilenetv3_large_100.ra_in1k"
RESNET = "resnet18.a1_in1k"

_TACR = {
    "x": TacrSpec(backbone="yolov7-x", widths=(160, 320, 640), blocks="x"),
    "tiny": TacrSpec(backbone="yolov7-tiny", widths=(64, 128, 256), activation="leaky"),
    "small": TacrSpec(backbone=MOBILENET, widths=(32, 64, 128)),
}
_ENHANCED = {
    "s": EnhancedSpec(backbone="yolov5", widths=(64, 128, 256, 512)),
    "n": EnhancedSpec(backbone="yolov5", widths=(32, 64, 128, 256)),
    "small": EnhancedSpec(backbone=MOBILENET, widths=(32, 64, 96, 128)),
    "resnet": EnhancedSpec(backbone=RESNET, widths=(32, 64, 128, 256)),
}
_PLAIN_V7 = {"coordinate_attention": False, "strengthened_neck": False, "task_attention": "off"}
_PLAIN_V5 = {"stride_4": False, "backbone_links": False, "scsp": False}

PRESETS: dict[str, TacrSpec | EnhancedSpec] = {
    **{f"tacr-{size}": spec for size, spec in _TACR.items()},
    **{f"yolov7-{size}": spec.model_copy(update=_PLAIN_V7) for size, spec in _TACR.items()},
    **{f"enhanced-v5-{size}": spec for size, spec in _ENHANCED.items()},
    **{f"yolov5-{size}": spec.model_copy(update=_PLAIN_V5) for size, spec in _ENHANCED.items()},
}


def _expand_preset(value: Any) -> Any:
    if isinstance(value, str):
        value = {"preset": value}
    if not isinstance(value, dict) or "preset" not in value:
        return value
    changes = dict(value)
    name = str(changes.pop("preset"))
    if name not in PRESETS:
        raise ValueError(f"no preset is called {name}; choose from {', '.join(PRESETS)}")
    return PRESETS[name].model_dump() | changes


NetworkSpec = Annotated[TacrSpec | EnhancedSpec, Field(discriminator="family"), BeforeValidator(_expand_preset)]
"""In settings: a preset's name, or `preset` beside the switches to change."""
