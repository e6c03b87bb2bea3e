"""The paper's six networks, and the fully convolutional form of Basic.

All of them take the compressed HCQT, (batch, frames, 216, 5), and give logits for every frame that has
`margin_frames` of input on both sides: (batch, frames - 2 * margin_frames, 12 or 72).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from scoreaudio.shard import FRAME_ROWS
from scoreaudio.timebase import BINS_PER_SEMITONE, HARMONICS, HCQT_BINS, PITCH_COUNT
from scoreaudio.training.settings import ARCHITECTURES, Settings

_LEAK = 0.3
_DROPOUT = 0.2
_NORM_EPSILON = 1e-3
_SILENT_VARIANCE = 1e-5


class Prefilter(nn.Conv2d):
    """A convolution over (batch, channels, frames, bins) that keeps the number of bins."""

    def __init__(self, inputs: int, outputs: int, frames: int, bins: int, keep_frames: bool) -> None:
        super().__init__(inputs, outputs, (frames, bins), padding=(frames // 2 if keep_frames else 0, bins // 2))

    def forward(self, maps: Tensor) -> Tensor:
        # The same sum as Conv2d's, with a semitone's three bins moved into the channels. Five channels leave most
        # of a vector register idle; fifteen train twice as fast.
        bins = self.kernel_size[1]
        fold = BINS_PER_SEMITONE
        reach = -(-(bins // 2) // fold)
        slack = fold * reach - bins // 2
        shifted = torch.cat([functional.pad(self.weight, (slack + k, slack + fold - 1 - k)) for k in range(fold)])
        kernel = shifted.unflatten(3, (-1, fold)).permute(0, 4, 1, 2, 3).flatten(1, 2)
        folded = maps.permute(0, 2, 3, 1).unflatten(2, (-1, fold)).flatten(3).permute(0, 3, 1, 2)
        assert self.bias is not None
        filtered = functional.conv2d(folded, kernel, self.bias.repeat(fold), padding=(int(self.padding[0]), reach))
        return filtered.permute(0, 2, 3, 1).unflatten(3, (fold, -1)).flatten(2, 3).permute(0, 3, 1, 2)


class Network(nn.Module):
    """The layers of the paper's table 2, which both forms share."""

    margin_frames: int

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        shape = ARCHITECTURES[settings.model]
        filters, binned, reduced, last = shape.channels
        sizes = shape.inception_sizes or (settings.prefilter,)

        def prefilter(inputs: int, outputs: int, size: int) -> Prefilter:
            return Prefilter(inputs, outputs, settings.frames_like(size), size, keep_frames=shape.patchwise)

        # Pooling, binning and pooling again shorten a patch twelvefold, which a very short one cannot afford.
        self.pool, self.binning_frames = (2, 3) if settings.context >= 24 else (1, 1)
        self.shortening = self.pool * self.binning_frames * self.pool
        self.prefilter = nn.ModuleList(prefilter(HARMONICS, filters // len(sizes), size) for size in sizes)
        self.deeper = nn.ModuleList(prefilter(filters, filters, settings.prefilter) for _ in range(shape.depth - 1))
        binning = (self.binning_frames, BINS_PER_SEMITONE)
        self.binning = nn.Conv2d(filters, binned, binning, stride=binning)
        self.time = nn.Conv2d(binned, reduced, (settings.context // self.shortening, 1))
        self.channels = nn.Conv2d(reduced, last, 1)
        self.chroma = nn.Conv2d(last, 1, (1, PITCH_COUNT - FRAME_ROWS[settings.target].shape[0] + 1))
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and layer.bias is not None:  # Keras's defaults, as the authors had them
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)


class Patchwise(Network):
    """The paper's form: each frame's patch is normalised and filtered by itself."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.margin_frames = settings.context // 2
        self.residual = ARCHITECTURES[settings.model].residual
        self.norm = nn.LayerNorm([settings.context, HCQT_BINS, HARMONICS], eps=_NORM_EPSILON)
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, hcqt: Tensor) -> Tensor:
        patches = hcqt.unfold(1, 2 * self.margin_frames + 1, 1).movedim(-1, 2).flatten(0, 1)
        maps = self.norm(patches).permute(0, 3, 1, 2)
        maps = _activate(torch.cat([layer(maps) for layer in self.prefilter], dim=1))
        for layer in self.deeper:
            maps = self.dropout(maps)
            maps = _activate(maps + layer(maps) if self.residual else layer(maps))
        maps = self.dropout(functional.max_pool2d(maps, (self.pool, 1)))
        maps = self.dropout(functional.max_pool2d(_activate(self.binning(maps)), (self.pool, 1)))
        maps = self.dropout(_activate(self.time(maps)))
        maps = self.dropout(_activate(self.channels(maps)))
        return self.chroma(maps).flatten(1).unflatten(0, (len(hcqt), -1))


class Convolutional(Network):
    """Basic with dilations in place of its strides in time, so that neighbouring frames share their work."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.context = settings.context
        self.margin_frames = 2 * (settings.context // 2) + settings.frames_like(settings.prefilter) // 2
        self.binning.stride, self.binning.dilation = (1, BINS_PER_SEMITONE), (self.pool, 1)
        self.time.dilation = (self.shortening, 1)
        with torch.no_grad():  # start by summing octaves, which takes long to find by chance
            self.chroma.weight.zero_()[..., ::12] = 1.0
            self.get_parameter("chroma.bias").fill_(-1.0)

    def forward(self, hcqt: Tensor) -> Tensor:
        mean, variance = self._moments(hcqt)
        normalised = (_middle(hcqt, mean.shape[1]) - mean) * torch.rsqrt(variance + _NORM_EPSILON)
        maps = self.prefilter[0](normalised.permute(0, 3, 1, 2))
        maps = _activate(functional.max_pool2d(maps, (self.pool, 1), stride=1))
        step = self.pool * self.binning_frames
        maps = _activate(functional.max_pool2d(self.binning(maps), (self.pool, 1), stride=1, dilation=(step, 1)))
        maps = _activate(self.channels(_activate(self.time(maps))))
        frames = hcqt.shape[1] - 2 * self.margin_frames
        # Normalising makes silence look like an average frame, and training data has too little of it to learn from.
        return self.chroma(maps)[:, 0, :frames] - torch.log1p(_SILENT_VARIANCE / _middle(variance, frames)[..., 0])

    def _moments(self, hcqt: Tensor) -> tuple[Tensor, Tensor]:
        """Mean and variance of the patch around each frame that has one, (batch, frames, 1, 1)."""
        moments = torch.stack([hcqt.mean((2, 3)), hcqt.square().mean((2, 3))], dim=1)
        mean, square = functional.avg_pool1d(moments, self.context, stride=1)[..., None, None].unbind(1)
        return mean, (square - mean.square()).clamp(min=1e-10)


def _middle(batch: Tensor, frames: int) -> Tensor:
    return batch.narrow(1, (batch.shape[1] - frames) // 2, frames)


def _activate(maps: Tensor) -> Tensor:
    return functional.leaky_relu(maps, _LEAK)


def make_network(settings: Settings) -> Network:
    return (Patchwise if ARCHITECTURES[settings.model].patchwise else Convolutional)(settings)


def from_keras(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """The authors' weights of Basic in our names and axes. Theirs have pitch before time, and channels last."""
    weights = {}
    for name, tensor in tensors.items():
        layer, _, role = name.replace("prefilter", "prefilter.0").rpartition(".")
        if layer == "norm":
            tensor = tensor.transpose(0, 1)
        elif role == "kernel":
            tensor = tensor.permute(3, 2, 1, 0)
        weights[f"{layer}.{'weight' if role in ('kernel', 'scale') else 'bias'}"] = tensor
    return weights
