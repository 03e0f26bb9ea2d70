"""SigLIP's two encoders from the model hub, which map a picture and a sentence into one space."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sitewatch.core.errors import SettingsError

TOKENS = 64
PADDING_ID = 1
"""SigLIP was trained on sentences padded to 64 tokens with this id, and with no attention mask."""


class Siglip(nn.Module):
    """As a module it is the image encoder: from RGB squares of side `size`, 0 to 1, to unit vectors."""

    def __init__(self, name: str) -> None:
        """`name` is on the model hub, or is a folder."""
        from tokenizers import Tokenizer  # These take seconds to import.
        from transformers import SiglipModel
        from transformers.utils.logging import disable_progress_bar, set_verbosity_error

        super().__init__()
        disable_progress_bar()
        set_verbosity_error()
        try:
            model = SiglipModel.from_pretrained(name, use_safetensors=True)
            local = Path(name, "tokenizer.json")
            self._tokenizer = Tokenizer.from_file(str(local)) if local.exists() else Tokenizer.from_pretrained(name)
        except OSError as error:
            raise SettingsError(f"the verifier {name} cannot be loaded: {error}") from None
        self._tokenizer.enable_padding(length=TOKENS, pad_id=PADDING_ID)
        self._tokenizer.enable_truncation(TOKENS)
        self._encode_tokens = model.text_model.eval().forward  # Not as a module, so that exporting leaves it out.
        self.vision = model.vision_model
        self.size: int = model.vision_model.config.image_size
        self.temperature = float(model.logit_scale.detach().exp())
        self.eval().requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        return F.normalize(self.vision(pixel_values=2 * images - 1).pooler_output, dim=1)

    @torch.no_grad()
    def sentence_vectors(self, sentences: Sequence[str]) -> Tensor:
        tokens = [each.ids for each in self._tokenizer.encode_batch([sentence.lower() for sentence in sentences])]
        return F.normalize(self._encode_tokens(input_ids=torch.tensor(tokens)).pooler_output, dim=1)
