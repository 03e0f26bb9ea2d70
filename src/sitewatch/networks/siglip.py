"""SigLIP's two encoders from the model hub, which map a picture and a sentence into one space."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from sitewatch.core.errors import SettingsError

TOKENS = 64
PADDING_ID = 1
"""SigLIP was trained on sentences padded to 64 tokens with this id, and with no attention mask."""


class Siglip:
    """`vision` is the image encoder, which takes RGB squares of side `size`, from -1 to 1."""

    def __init__(self, name: str) -> None:
        """`name` is on the model hub, or is a folder."""
        from tokenizers import Tokenizer  # These take seconds to import.
        from transformers import SiglipModel
        from transformers.utils.logging import disable_progress_bar, set_verbosity_error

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
        self._encode_tokens = model.text_model.eval()
        self.vision = model.vision_model.eval().requires_grad_(False)
        self.size: int = model.vision_model.config.image_size
        self.temperature = float(model.logit_scale.detach().exp())

    @torch.no_grad()
    def sentence_vectors(self, sentences: Sequence[str]) -> Tensor:
        tokens = [each.ids for each in self._tokenizer.encode_batch([sentence.lower() for sentence in sentences])]
        return F.normalize(self._encode_tokens(input_ids=torch.tensor(tokens)).pooler_output, dim=1)
