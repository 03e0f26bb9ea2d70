"""Deep SORT's appearance network, at half its input size and a twentieth of its cost."""

from torch import Tensor, nn
from torch.nn import functional as F

from sitewatch.networks.blocks import Conv, batch_norm

HEIGHT = 64
WIDTH = 32


class Residual(nn.Module):
    """Halves the size."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.main = nn.Sequential(
            Conv(inputs, outputs, "relu", 3, 2),
            nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
            batch_norm(outputs),
        )
        self.shortcut = nn.Sequential(nn.AvgPool2d(2), nn.Conv2d(inputs, outputs, 1, bias=False))

    def forward(self, x: Tensor) -> Tensor:
        return (self.main(x) + self.shortcut(x)).relu()


class Embedder(nn.Module):
    """From RGB crops of whole people, 0 to 1, to unit vectors."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(Conv(3, 32, "relu", 3, 2), Residual(32, 48), Residual(48, 96))
        self.dense = nn.Sequential(nn.Linear(4 * 96, 128, bias=False), nn.BatchNorm1d(128))

    def forward(self, crops: Tensor) -> Tensor:
        # Most people wear dark, dull clothes, so the shadows and the colours are stretched.
        lifted = (crops + 0.02).sqrt()
        grey = lifted.mean(1, keepdim=True)
        # Four bands from head to foot: they keep what is worn where, and forget the pose.
        bands = F.avg_pool2d(self.body(grey - 0.5 + 4 * (lifted - grey)), (2, 4))
        return F.normalize(self.dense(bands.flatten(1)))
