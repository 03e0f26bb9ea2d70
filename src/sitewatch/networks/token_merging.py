"""A SigLIP image encoder that joins like patches as it goes, so that its later layers have fewer to work on.

This is token merging (Bolya et al., "Token Merging: Your ViT But Faster", 2023). Every shape is fixed, and merging is a
product of matrices, so the graph runs wherever a plain transformer does.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sitewatch.core.errors import SettingsError


class MergingEncoder(nn.Module):
    """From RGB squares, 0 to 1, to unit vectors. It uses the layers of `vision`, which is SigLIP's image encoder."""

    def __init__(self, vision: Any, tokens: Sequence[int]) -> None:
        """`tokens` says how many each layer leaves, more than half of those that it gets. If it is empty, all stay."""
        super().__init__()
        layers = len(vision.encoder.layers)
        tokens = tokens or [vision.embeddings.num_patches] * layers
        counts = vision.embeddings.num_patches, *tokens
        if len(tokens) != layers or not all(given / 2 < left <= given for given, left in pairwise(counts)):
            raise SettingsError(
                f"tokens: give {layers} counts, each over half and at most all of the one before, from {counts[0]}"
            )
        self.vision = vision
        self._tokens = tokens

    def forward(self, images: Tensor) -> Tensor:
        return self.encode(images)[0]

    def encode(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Gives the unit vectors, the last layer's tokens, and ones where a token (row) holds a patch (column)."""
        tokens = self.vision.embeddings(2 * images - 1)
        sizes = tokens.new_ones(*tokens.shape[:2], 1)
        members = torch.eye(tokens.shape[1], device=tokens.device)
        for layer, left in zip(self.vision.encoder.layers, self._tokens, strict=True):
            change, keys = _attention(layer.self_attn, layer.layer_norm1(tokens), sizes)
            tokens = tokens + change
            if left < tokens.shape[1]:
                with torch.autocast(tokens.device.type, enabled=False):
                    groups = _groups(keys.detach().float(), left)
                    merged_sizes = groups @ sizes
                    tokens = (groups * sizes.mT / merged_sizes) @ tokens
                    sizes = merged_sizes
                    members = groups @ members
            tokens = tokens + layer.mlp(layer.layer_norm2(tokens))
        tokens = self.vision.post_layernorm(tokens)
        return F.normalize(_pooled(self.vision.head, tokens, sizes).float(), dim=1), tokens, members


def _attention(attention: Any, tokens: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
    """A token draws as much attention as its patches would have. The keys' mean over the heads is returned too."""
    queries, keys, values = (
        _by_head(project(tokens), attention.num_heads)
        for project in (attention.q_proj, attention.k_proj, attention.v_proj)
    )
    mixed = F.scaled_dot_product_attention(queries, keys, values, sizes.log().mT[:, None])
    return attention.out_proj(mixed.transpose(1, 2).flatten(2)), keys.mean(1)


def _groups(keys: Tensor, left: int) -> Tensor:
    """Gives a matrix with a row for each token that is left, and ones for the tokens that go into it.

    Each token at an even place finds the one most like it at an odd place, and those with the best matches join them.
    """
    keys = F.normalize(keys, dim=2)
    even, odd = keys[:, ::2], keys[:, 1::2]
    likeness, partners = (even @ odd.mT).max(2)
    staying = likeness.topk(left - odd.shape[1], largest=False).indices
    places = torch.arange(keys.shape[1], device=keys.device)
    alone = (2 * staying[..., None] == places).float()
    # Each token's target is counted among the odd places, and a token at an odd place is its own.
    targets = torch.where(places % 2 == 0, partners[:, places // 2], places // 2)
    joined = (targets[:, None] == places[: odd.shape[1], None]).float() * (1 - alone.sum(1, keepdim=True))
    return torch.cat([alone, joined], dim=1)


def _pooled(head: Any, tokens: Tensor, sizes: Tensor) -> Tensor:
    """SigLIP's pooling, in which one learned query attends to all the tokens."""
    attention = head.attention
    given = head.probe.expand(len(tokens), -1, -1), tokens, tokens
    queries, keys, values = (
        _by_head(F.linear(each, weight, bias), attention.num_heads)
        for each, weight, bias in zip(
            given, attention.in_proj_weight.chunk(3), attention.in_proj_bias.chunk(3), strict=True
        )
    )
    mixed = F.scaled_dot_product_attention(queries, keys, values, sizes.log().mT[:, None])
    pooled = attention.out_proj(mixed.transpose(1, 2).flatten(2))
    return (pooled + head.mlp(head.layernorm(pooled)))[:, 0]


def _by_head(tokens: Tensor, heads: int) -> Tensor:
    return tokens.unflatten(2, (heads, -1)).transpose(1, 2)
