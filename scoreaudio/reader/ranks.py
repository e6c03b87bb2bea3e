"""Divide an epoch among the processes of a distributed run, exactly once."""

import os
import sys
import traceback

from scoreaudio.errors import DatasetError

# These divide any dataset's indices among the processes. Lightning and Fabric add the first one's sampler unasked.
_DIVIDING_MODULES = {"torch.utils.data.distributed", "accelerate.data_loader"}


class Share:
    """The batches that one process's reader offers: its rank's, or all ranks' in turn if a sampler divides them."""

    def __init__(self, examples: int, batch_size: int, rank: int | None, world_size: int | None, training: bool):
        if world_size is None:
            # Lightning's launcher sets WORLD_SIZE alone, and not yet in its first process.
            world_size = int(os.environ.get("WORLD_SIZE", 1)) if rank is not None or "RANK" in os.environ else 1
        if rank is None:
            rank = int(os.environ.get("RANK", 0)) if world_size > 1 else 0
        if not 0 <= rank < world_size:
            raise DatasetError(f"rank {rank} does not exist in a world of size {world_size}")
        self._examples, self._batch_size, self._training = examples, batch_size, training
        self._rank: int | None = rank  # None: a sampler divides
        self._world_size = world_size

    def notice_sampler(self) -> None:
        """Stop dividing if the caller is about to. Nothing but the call itself tells a dataset of its sampler."""
        callers = {frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(sys._getframe(1))}
        if callers & _DIVIDING_MODULES:
            self._rank = None
            if (distributed := sys.modules["torch.distributed"]).is_available() and distributed.is_initialized():
                self._world_size = distributed.get_world_size()

    def __len__(self) -> int:
        return sum(map(self._steps, range(self._world_size))) if self._rank is None else self._steps(self._rank)

    def batch(self, index: int) -> tuple[int, int, range]:
        """The rank and the step that a batch belongs to, and the positions of its examples in the epoch."""
        index = range(len(self))[index]
        step, rank = divmod(index, self._world_size) if self._rank is None else (index, self._rank)
        positions, steps = self._positions(rank), self._steps(rank)
        # One example is kept back for each step to come.
        start, stop = (min(i * self._batch_size, len(positions) - (steps - i)) for i in (step, step + 1))
        return rank, step, positions[start:stop]

    def _positions(self, rank: int) -> range:
        """The first ranks get one example more than the others, if any are left over."""
        size, left_over = divmod(self._examples, self._world_size)
        start = rank * size + min(rank, left_over)
        return range(start, start + size + (rank < left_over))

    def _steps(self, rank: int) -> int:
        """As many for each rank, if it has the examples: ranks wait for each other, and samplers add repeats."""
        needed = -(-len(self._positions(0)) // self._batch_size)
        return min(needed, len(self._positions(self._world_size - 1 if self._training else rank)))
