"""Train the shipped network on made-up music, and measure it. Needs fluidsynth and the `train` extra."""

from pathlib import Path

import numpy as np
import torch
from music import random_clip
from provenance import PACKAGE, UNHEARD_FONT, UNHEARD_SEED, average_precision, cached, parser_for, write_record
from torch.nn import functional

from scoreaudio.audio import Recording
from scoreaudio.timebase import LOWEST_PITCH, RATE_HZ
from scoreaudio.transcription import filter_bank
from scoreaudio.transcription.layers import FIRST_SHORTCUT, PITCHES, REACH_FRAMES, TAPS, WIDTH
from scoreaudio.transcription.network import CHANCE, hear

WEIGHTS = PACKAGE / "transcription" / "network.npz"
MEASURED_CLIPS = 200
CLIP_STRIDES = 2
CLIP_FRAMES = CLIP_STRIDES * filter_bank.STRIDE_FRAMES
EXCERPT_FRAMES = 120
FEATURE_SCALE = 64  # features are kept as bytes
ONSET_WIDTH_FRAMES = 0.9


def example(seed, fonts):
    """Features (frames, rows, channels) and targets (frames, pitches, onset and sound), as bytes."""
    rng = np.random.default_rng(seed)
    samples, notes, _ = random_clip(rng, fonts, CLIP_FRAMES * filter_bank.FRAME_S)
    recording = Recording.from_samples(samples, RATE_HZ)
    levels = filter_bank.reference_levels(filter_bank.frame_powers(recording)) * np.float32(np.exp(rng.normal(0, 0.3)))
    features = filter_bank.as_cells(filter_bank.log_magnitudes(recording, rng.normal(0, 6), levels, 0, CLIP_STRIDES))
    return (features * FEATURE_SCALE).round().clip(0, 255).astype(np.uint8), (255 * targets_of(notes)).round().astype(
        np.uint8
    )


def targets_of(notes):
    targets, frame = np.zeros((CLIP_FRAMES, PITCHES, 2), np.float32), np.arange(CLIP_FRAMES)
    for start, end, row in zip(
        notes["start"] / filter_bank.FRAME_S,
        notes["end"] / filter_bank.FRAME_S,
        notes["pitch"] - LOWEST_PITCH,
        strict=True,
    ):
        if 0 <= row < PITCHES:
            onset = np.exp(-0.5 * ((frame - start) / ONSET_WIDTH_FRAMES) ** 2)
            sound = np.minimum(frame - start + 0.5, end - frame + 0.5).clip(0, 1)
            targets[:, row] = np.maximum(targets[:, row], np.c_[onset, sound])
    return targets


def gathered(cells, taps, frames, rows):
    """(channels, clips, frames, rows) at each (frame, row) offset, one under the other, with zeros beyond the edges."""
    (before, below), (after, above) = -taps.min(axis=0), np.add(taps.max(axis=0), (frames, rows)) - cells.shape[2:]
    padded = functional.pad(cells, (below, above, before, after))
    return torch.cat([padded[..., before + t :, below + r :][..., :frames, :rows] for t, r in taps.tolist()])


class Taps(torch.autograd.Function):
    """A sparse convolution. Its gradient is another, which is faster than that of the slices."""

    @staticmethod
    def forward(context, cells, weight, taps, frames, rows):
        context.taps, context.shape = taps, cells.shape
        context.save_for_backward(inputs := gathered(cells, taps, frames, rows).flatten(1), weight)
        return (weight @ inputs).view(WIDTH, -1, frames, rows)

    @staticmethod
    def backward(context, gradient):
        (inputs, weight), of_cells = context.saved_tensors, None
        if context.needs_input_grad[0]:
            mirrored = weight.view(WIDTH, len(context.taps), -1).permute(2, 1, 0).flatten(1)
            of_cells = (mirrored @ gathered(gradient, -context.taps, *context.shape[2:]).flatten(1)).view(context.shape)
        return of_cells, gradient.flatten(1) @ inputs.T, None, None, None


class Detector(torch.nn.Module):
    def __init__(self):
        super().__init__()
        widths = [filter_bank.BANDS + 1] + [WIDTH] * len(TAPS)
        self.layers = torch.nn.ModuleList(
            torch.nn.Linear(len(t) * w, WIDTH, bias=False) for t, w in zip(TAPS, widths, strict=False)
        )
        self.norms = torch.nn.ModuleList(torch.nn.BatchNorm3d(WIDTH, momentum=0.02) for _ in TAPS)
        self.head = torch.nn.Linear(WIDTH, 2)
        self.head.bias.data = torch.tensor([-5.0, -3.0])

    def forward(self, x):
        x = x.permute(3, 0, 1, 2).bfloat16().contiguous()
        for depth, (taps, layer, norm) in enumerate(zip(TAPS, self.layers, self.norms, strict=True)):
            reach, rows = max(frame for frame, _ in taps), PITCHES if depth else filter_bank.ROWS
            frames = x.shape[2] - 2 * reach
            y = norm(Taps.apply(x, layer.weight.bfloat16(), np.add(taps, (reach, 0)), frames, rows)[None])[0].relu()
            x = y + x[:, :, reach : reach + frames] if depth >= FIRST_SHORTCUT else y
        return (self.head.weight @ x.flatten(1).float()).T.view(*x.shape[1:], 2) + self.head.bias

    def save(self):
        """Weights as (inputs, outputs), with the normalisation folded in."""
        arrays = {"head_weights": self.head.weight.T, "head_bias": self.head.bias}
        for depth, (layer, norm) in enumerate(zip(self.layers, self.norms, strict=True)):
            scale = norm.weight / (norm.running_var + norm.eps).sqrt()
            arrays[f"weights{depth}"] = layer.weight.T * scale
            arrays[f"bias{depth}"] = norm.bias - norm.running_mean * scale
        arrays = {name: np.ascontiguousarray(array.detach().numpy()) for name, array in arrays.items()}
        np.savez(WEIGHTS, **arrays)


def train(features, targets, steps, seed):
    torch.manual_seed(seed)
    rng, model = np.random.default_rng(seed), Detector()
    matrices = [layer.weight for layer in model.layers]
    others = [parameter for parameter in model.parameters() if all(parameter is not matrix for matrix in matrices)]
    optimisers = torch.optim.Muon(matrices, 0.02, weight_decay=0.01), torch.optim.Adam(others, 0.01)
    decay = [torch.optim.lr_scheduler.LambdaLR(o, lambda step: min(1, 1.5 * (1 - step / steps))) for o in optimisers]
    losses = []
    for step in range(1, steps + 1):
        clips = rng.integers(len(features), size=(8, 1))
        frames = rng.integers(CLIP_FRAMES - EXCERPT_FRAMES, size=(8, 1)) + np.arange(EXCERPT_FRAMES)
        wanted = torch.from_numpy(targets[clips, frames[:, REACH_FRAMES:-REACH_FRAMES]]) / 255
        logits = model(torch.from_numpy(features[clips, frames]) / FEATURE_SCALE)
        loss = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none").mean((0, 1, 2))
        model.zero_grad()
        (5 * loss[0] + loss[1]).backward()
        for part in (*optimisers, *decay):
            part.step()
        losses.append(loss.detach().numpy())
        if step % 250 == 0 or step == steps:
            print(f"step {step}: onset and sound loss {np.mean(losses[-250:], axis=0)}", flush=True)
    model.save()


def quality():
    """Of the weights as the package runs them, in fixed point."""
    chances, truths = [], []
    for clip in range(MEASURED_CLIPS):
        rng = np.random.default_rng(UNHEARD_SEED + clip)
        samples, notes, _ = random_clip(rng, [UNHEARD_FONT], CLIP_FRAMES * filter_bank.FRAME_S)
        heard = hear(Recording.from_samples(samples, RATE_HZ), 0.0)
        chances.append(CHANCE[np.dstack([heard.onset, heard.sound]).view(np.uint8)][:CLIP_FRAMES])
        truths.append(targets_of(notes) > 0.5)
    (onset, sound), (struck, sounding) = (np.moveaxis(np.array(arrays), -1, 0) for arrays in (chances, truths))
    return {
        "measured_on": f"frames and pitches of {MEASURED_CLIPS} further clips, with {UNHEARD_FONT.name}",
        "onset_average_precision": average_precision(onset, struck),
        "sound_average_precision": average_precision(sound, sounding),
        "sound_f_measure_at_0.5": 2 * (sounding & (sound > 0.5)).sum() / (sounding.sum() + (sound > 0.5).sum()),
    }


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--clips", type=int, default=6000)
    parser.add_argument("--steps", type=int, default=32000)
    parser.add_argument("--cache", type=Path, help="an .npz file that keeps the rendered clips")
    args = parser.parse_args()
    if args.fonts:
        clips = (example(clip, args.fonts) for clip in range(args.clips))
        train(*cached(args.cache, lambda: map(np.stack, zip(*clips, strict=True))), args.steps, args.seed)
    write_record(WEIGHTS, args, ("clips", "steps"), quality())


if __name__ == "__main__":
    main()
