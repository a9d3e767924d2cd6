"""The network behind the `learned` block. Importing this needs torch."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from gaitid.features.edges import BANDS

_COLUMNS = 12  # of the 48, after two halvings


def _view_mixes(views: int, experts: int) -> Tensor:
    """Every view starts with all of the first map, and with more of the others the nearer it is."""
    places = torch.linspace(0, 1, views)[:, None] - torch.linspace(0, 1, experts - 1)
    near = torch.exp(-(places * (experts - 2)).square())
    return nn.functional.normalize(torch.cat([torch.ones(views, 1), near], 1))


class Layers(nn.Module):
    """Filters over three successive frames, a mean over time, and a linear map for each band.

    The bands never mix after the filters, so a coat spoils only those that it covers. Each view
    has its own mix of a few such maps, and a walk's view is estimated from its silhouettes.
    """

    def __init__(self, widths: Sequence[int], views: int, experts: int, dimensions: int) -> None:
        super().__init__()
        self.dimensions = dimensions
        self.filters = nn.Sequential()
        for depth, (before, after) in enumerate(pairwise([3, *widths])):
            size, stride = 5 if depth == 0 else 3, 2 if depth < 2 else 1
            self.filters.append(nn.Conv2d(before, after, size, stride, size // 2, bias=False))
            self.filters.extend([nn.BatchNorm2d(after), nn.ReLU(inplace=True)])
        self.filters.to(memory_format=torch.channels_last)
        inputs = _COLUMNS * widths[-1]
        self.heads = nn.Parameter(torch.randn(BANDS, inputs, experts * dimensions) / inputs**0.5)
        self.mixes = nn.Parameter(_view_mixes(views, experts))
        self.viewer = nn.Linear(BANDS * inputs, views)
        self.norm = nn.BatchNorm1d(BANDS * dimensions, affine=False)

    def maps(self, moments: Tensor) -> Tensor:
        """From (moments, 64, 48, 3) in 0..1 to (moments, BANDS, inputs)."""
        return self.filters(moments.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(2)

    def view_scores(self, means: Tensor) -> Tensor:
        """From each walk's mean maps to logits of the training views."""
        flat = means.flatten(1).float()
        return self.viewer(nn.functional.normalize(flat - flat.mean(1, keepdim=True)))

    def embed(self, means: Tensor, views: Tensor) -> Tensor:
        """Give (walks, BANDS, dimensions), each band of length one. `views` holds probabilities."""
        by_expert = torch.bmm(means.transpose(0, 1), self.heads).unflatten(2, (-1, self.dimensions))
        bands = (by_expert.float() * (views @ self.mixes)[..., None]).sum(2).transpose(0, 1)
        return nn.functional.normalize(self.norm(bands.flatten(1)).view_as(bands), dim=2)
