"""The shipped models and the demo."""

from pathlib import Path

_FOLDER = Path(__file__).parent
PEOPLE = _FOLDER / "people.onnx"
PEOPLE_INT8 = _FOLDER / "people-int8.onnx"
BEHAVIOURS = _FOLDER / "behaviours.onnx"
APPEARANCE = _FOLDER / "appearance.onnx"
VERIFIER = _FOLDER / "verifier.onnx"
SENTENCES = _FOLDER / "sentences.safetensors"
DEMO_CLIP = _FOLDER / "demo.mp4"
DEMO_SITE = _FOLDER / "demo.yaml"


def named(given: str | Path) -> Path:
    """`people` and `behaviours` stand for the shipped models. Anything else is a path."""
    return {"people": PEOPLE, "behaviours": BEHAVIOURS}.get(str(given), Path(given))
