"""The two attention modules of TACR-YOLO."""

import torch
from torch import Tensor, nn

from sitewatch.networks.blocks import batch_norm


class CoordinateAttention(nn.Module):
    """Gates each channel by row and by column (paper 1, Eq. 1-6)."""

    def __init__(self, channels: int, reduction: int = 32) -> None:
        super().__init__()
        hidden = max(8, channels // reduction)
        self.squeeze = nn.Sequential(nn.Conv2d(channels, hidden, 1), batch_norm(hidden), nn.ReLU())
        self.row_gate = nn.Conv2d(hidden, channels, 1)
        self.column_gate = nn.Conv2d(hidden, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        height = x.shape[2]
        rows, columns = x.mean(3, keepdim=True), x.mean(2, keepdim=True).transpose(2, 3)
        both = self.squeeze(torch.cat([rows, columns], dim=2))
        rows, columns = both[:, :, :height], both[:, :, height:].transpose(2, 3)
        return x * self.row_gate(rows).sigmoid() * self.column_gate(columns).sigmoid()


class TaskAwareAttention(nn.Module):
    """DY-ReLU: the larger of two linear functions whose coefficients depend on the picture (Eq. 7).

    Variant B has coefficients for each channel, and variant A one set for all. Both start as a ReLU.
    """

    def __init__(self, channels: int, per_channel: bool, reduction: int = 4) -> None:
        super().__init__()
        last = nn.Linear(channels // reduction, 4 * channels if per_channel else 4)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.coefficients = nn.Sequential(nn.Linear(channels, channels // reduction), nn.ReLU(), last)

    def forward(self, x: Tensor) -> Tensor:
        offsets = (self.coefficients(x.mean((2, 3))) / 3).clamp(-1, 1)
        a1, b1, a2, b2 = offsets[:, :, None, None].chunk(4, dim=1)
        first = x * (1 + a1) + b1 / 2
        second = x * a2 + b2 / 2
        return second + (first - second).relu()  # max(first, second), with a far cheaper backward pass
