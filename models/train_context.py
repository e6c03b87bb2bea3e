"""Train the context network on what the shipped detector hears of made-up music. Needs fluidsynth and `train`."""

from pathlib import Path

import numpy as np
import torch
from music import random_clip
from provenance import PACKAGE, UNHEARD_FONT, UNHEARD_SEED, average_precision, cached, parser_for, write_record
from torch.nn import functional
from train_network import CLIP_FRAMES, MEASURED_CLIPS, targets_of

from scoreaudio.audio import Recording
from scoreaudio.labels import fold_octaves
from scoreaudio.timebase import PITCH_COUNT, RATE_HZ
from scoreaudio.transcription.context import INPUTS, STEP_FRAMES, TAPS, WIDTH, forward, inputs_of, sounding
from scoreaudio.transcription.filter_bank import FRAME_S
from scoreaudio.transcription.network import LOGIT_STEP, hear

WEIGHTS = PACKAGE / "transcription" / "context.npz"
BATCH_CLIPS = 4
FIRST_SEED = 10**6  # beyond the clips that the detector has learnt


def heard_clip(seed, fonts):
    """What the detector hears, and for each frame and pitch how much of it a note fills."""
    samples, notes, _ = random_clip(np.random.default_rng(seed), fonts, CLIP_FRAMES * FRAME_S)
    return hear(Recording.from_samples(samples, RATE_HZ), 0.0), targets_of(notes)[..., 1]


def example(seed, fonts):
    heard, targets = heard_clip(seed, fonts)
    return np.dstack([heard.onset, heard.sound])[:CLIP_FRAMES], (255 * targets).round().astype(np.uint8)


def less_sure(rng, heard):
    """The detector has learnt these fonts and rooms. On others it is less sure, of some pitches more than of others."""
    clips, frames, rows, _ = heard.shape
    wavering = functional.interpolate(torch.randn(clips, 1, frames // 24, rows), (frames, rows), mode="bilinear")
    amount = rng.uniform(0, 1, (clips, 1, 1, 1))
    error = amount * (0.7 * wavering[:, 0, :, :, None].numpy() + rng.normal(-0.5, 0.4, (clips, 1, 1, 2)))
    return np.rint(heard + error.astype(np.float32) / LOGIT_STEP).clip(-127, 127).astype(np.int8)


def first_weights():
    shapes = {"octave": (WIDTH, WIDTH), "class": (2 * WIDTH, WIDTH)}
    shapes |= dict.fromkeys(("pitch", "pitch_class"), (WIDTH, STEP_FRAMES))
    for depth, taps in enumerate(TAPS):
        width = WIDTH if depth else INPUTS
        shapes |= {f"near{depth}": (len(taps) * width, WIDTH), f"any{depth}": (width, WIDTH)}
    gains = {name: 0.1 if name.startswith(("any", "pitch")) else 0.5 for name in shapes}
    weights = {name: torch.randn(shape) * gains[name] / shape[0] ** 0.5 for name, shape in shapes.items()}
    weights |= {
        f"{name}_bias": torch.full(shape[1:], -2.0 * name.startswith("pitch")) for name, shape in shapes.items()
    }
    return {name: tensor.requires_grad_() for name, tensor in weights.items()}


def train(heard, targets, steps, seed):
    torch.manual_seed(seed)
    rng, weights = np.random.default_rng(seed), first_weights()
    hidden = [name for name in weights if not name.endswith("_bias") and not name.startswith("pitch")]
    optimisers = (
        torch.optim.Muon([weights[name] for name in hidden], 0.008, weight_decay=0.03),
        torch.optim.Adam([weights[name] for name in weights if name not in hidden], 0.003),
    )
    decay = [torch.optim.lr_scheduler.LambdaLR(o, lambda step: min(1, 1.5 * (1 - step / steps))) for o in optimisers]
    losses = []
    for step in range(1, steps + 1):
        clips = rng.integers(len(heard), size=BATCH_CLIPS)
        cells = torch.from_numpy(inputs_of(less_sure(rng, heard[clips]))).bfloat16()
        logits = forward(cells, {name: tensor.bfloat16() for name, tensor in weights.items()}, torch)
        pitch = targets[clips, :, :PITCH_COUNT]
        wanted = (torch.from_numpy(roll) / 255 for roll in (pitch, fold_octaves(pitch)))
        loss = [functional.binary_cross_entropy_with_logits(a.float(), b) for a, b in zip(logits, wanted, strict=True)]
        for optimiser in optimisers:
            optimiser.zero_grad()
        (4 * loss[0] + loss[1]).backward()
        for part in (*optimisers, *decay):
            part.step()
        losses.append([part.item() for part in loss])
        if step % 250 == 0 or step == steps:
            print(f"step {step}: pitch and pitch-class loss {np.mean(losses[-250:], axis=0)}", flush=True)
    np.savez(WEIGHTS, **{name: tensor.detach().numpy() for name, tensor in weights.items()})


def quality():
    clips = [heard_clip(UNHEARD_SEED + clip, [UNHEARD_FONT]) for clip in range(MEASURED_CLIPS)]
    chances = zip(*([roll[:CLIP_FRAMES] for roll in sounding(heard)] for heard, _ in clips), strict=True)
    pitch = np.array([targets[:, :PITCH_COUNT] > 0.5 for _, targets in clips])
    figures = {"measured_on": f"frames of {MEASURED_CLIPS} further clips, with {UNHEARD_FONT.name}"}
    for name, chance, truth in zip(
        ("pitch", "pitch_class"), map(np.array, chances), (pitch, fold_octaves(pitch)), strict=True
    ):
        tenth = (10 * chance).astype(int).ravel()
        figures[f"{name}_average_precision"] = average_precision(chance, truth)
        figures[f"{name}_f_measure_at_0.5"] = 2 * (truth & (chance > 0.5)).sum() / (truth.sum() + (chance > 0.5).sum())
        figures[f"{name}_calibration_error"] = np.abs(np.bincount(tenth, (chance - truth).ravel())).sum() / truth.size
    return figures


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--clips", type=int, default=4000)
    parser.add_argument("--steps", type=int, default=6000)
    parser.add_argument("--cache", type=Path, help="an .npz file that keeps what was heard of the clips")
    args = parser.parse_args()
    if args.fonts:
        clips = (example(FIRST_SEED + clip, args.fonts) for clip in range(args.clips))
        train(*cached(args.cache, lambda: map(np.stack, zip(*clips, strict=True))), args.steps, args.seed)
    write_record(WEIGHTS, args, ("clips", "steps"), quality())


if __name__ == "__main__":
    main()
