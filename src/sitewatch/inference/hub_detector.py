"""A detector from the model hub, such as DETR, for labelling and as a yardstick."""

import numpy as np
import torch

from sitewatch.core.detections import Detections
from sitewatch.core.errors import SettingsError
from sitewatch.inference.named_detector import NamedDetector
from sitewatch.networks.devices import autocast

THRESHOLD = 0.7
MAX_ENLARGEMENT = 2
"""A small picture is enlarged by at most this factor. More would cost time and show nothing new."""


class HubDetector:
    def __init__(self, name: str) -> None:
        from transformers import AutoImageProcessor, AutoModelForObjectDetection  # These take seconds to import.
        from transformers.utils.logging import disable_progress_bar, set_verbosity_error

        disable_progress_bar()
        set_verbosity_error()
        try:
            self._processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
            self._model = AutoModelForObjectDetection.from_pretrained(
                name, use_safetensors=True, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise SettingsError(f"{name}: neither a model file nor a detector on the hub: {cause}") from None
        labels = self._model.config.id2label
        self.classes = tuple(labels.get(index, "") for index in range(max(labels) + 1))

    @torch.no_grad()
    def __call__(self, image: np.ndarray, min_score: float) -> Detections:
        size = dict(self._processor.size)
        if size.get("shortest_edge"):
            size["shortest_edge"] = min(size["shortest_edge"], MAX_ENLARGEMENT * min(image.shape[:2]))
        given = self._processor(np.array(image), size=size, input_data_format="channels_last", return_tensors="pt")
        with autocast(torch.device("cpu"), "auto"):
            outputs = self._model(**given)
        outputs.logits = outputs.logits.float()
        outputs.pred_boxes = outputs.pred_boxes.float()
        (found,) = self._processor.post_process_object_detection(outputs, min_score, [image.shape[:2]])
        boxes = found["boxes"].numpy().clip(0, image.shape[1::-1] * 2).astype(np.float32)
        return Detections(boxes, found["scores"].numpy(), found["labels"].numpy())


def load_hub_detector(name: str) -> NamedDetector:
    detector = HubDetector(name)
    return NamedDetector(name, detector.classes, [THRESHOLD] * len(detector.classes), detector)
