"""A frozen DINOv2 with small layers on its patches: slow, but far surer of what it sees than the detector."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sitewatch.core.errors import SettingsError

GRID = 16
SIZE = 14 * GRID
BEST_PATCHES = 4
HIDDEN = 32


class PatchEncoder(nn.Module):
    """From RGB squares of side `SIZE`, 0 to 1, to features shaped (pictures, patches, channels)."""

    def __init__(self, name: str) -> None:
        from transformers import Dinov2Model  # Takes seconds, and most recipes have no teacher.
        from transformers.utils.logging import disable_progress_bar

        super().__init__()
        disable_progress_bar()
        try:
            dino = Dinov2Model.from_pretrained(name, use_safetensors=True)
        except OSError as error:
            raise SettingsError(f"the teacher {name} cannot be loaded: {error}") from None
        self.channels: int = dino.config.hidden_size
        self.project = dino.embeddings.patch_embeddings.projection
        self.encoder = dino.encoder
        self.norm = dino.layernorm
        # The positions were learned for a larger grid. Resample them once, not for every picture.
        tokens = torch.zeros(1, 1 + GRID**2, self.channels)
        positions = dino.embeddings.interpolate_pos_encoding(tokens, SIZE, SIZE)
        self.summary = nn.Parameter(dino.embeddings.cls_token + positions[:, :1])
        self.positions = nn.Parameter(positions[:, 1:].clone())
        self.mean = nn.Parameter(torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.deviation = nn.Parameter(torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))
        self.eval().requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        patches = self.project((images - self.mean) / self.deviation).flatten(2).transpose(1, 2) + self.positions
        tokens = torch.cat([self.summary.expand(len(patches), -1, -1), patches], dim=1)
        return self.norm(self.encoder(tokens)[0])[:, 1:]


class PatchHeads(nn.Module):
    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.evidence = nn.Linear(channels, classes)
        self.refinement = nn.Sequential(nn.Linear(channels, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, classes, bias=False))
        self.rivalry = nn.Linear(classes, classes, bias=False)
        """Lets a clear cigarette explain away the cup that the same hand suggests."""
        self.extent = nn.Linear(channels, classes)
        """Whether a patch lies in a box of the class."""
        for layer in (self.evidence, self.refinement[-1], self.rivalry, self.extent):
            for parameter in layer.parameters():
                nn.init.constant_(parameter, 0 if parameter.ndim > 1 else -3)

    def shown(self, patches: Tensor) -> Tensor:
        """Gives how strongly each patch shows each class."""
        return self.evidence(patches) + self.refinement(patches)

    def forward(self, patches: Tensor) -> Tensor:
        """Gives, for each picture and class, the logit that the class is in it."""
        alone = self.shown(patches).topk(BEST_PATCHES, dim=1).values.mean(1)
        return alone + self.rivalry(F.softplus(alone))
