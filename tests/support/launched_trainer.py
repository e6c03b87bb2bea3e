"""A program for a launcher to start: `launched_trainer.py FRAMEWORK DATASET LOGS` logs the batches of each process."""

import faulthandler
import json
import os
import sys
from operator import itemgetter
from pathlib import Path

import torch
from torch.utils.data import DataLoader, DistributedSampler

from scoreaudio.reader import Excerpts, Windows

EPOCHS = 2


def readers(out):
    return {
        "windows": Windows(out),
        "excerpts": Excerpts(out),
        "validation": Windows(out, split="validation"),
    }


def places(batch):
    return list(zip(batch.track.tolist(), batch.frame.tolist(), strict=True))


def epochs(loader):
    for epoch in range(EPOCHS):
        loader.dataset.set_epoch(epoch)
        yield [places(batch) for batch in loader]


def logged(out, loaders):
    return {
        f"{way} {name}": list(epochs(loader(reader)))
        for way, loader in loaders.items()
        for name, reader in readers(out).items()
    }


def plain(reader, **options):
    return DataLoader(reader, batch_size=None, **options)


def with_torch(out):
    torch.distributed.init_process_group("gloo")
    return logged(out, {"plain": plain, "sampler": lambda reader: plain(reader, sampler=DistributedSampler(reader))})


def with_accelerate(out):
    from accelerate import Accelerator

    accelerator = Accelerator(cpu=True)

    def prepared(reader):
        return accelerator.prepare(DataLoader(reader, collate_fn=itemgetter(0), num_workers=1))

    return logged(out, {"plain": plain, "prepared": prepared})


def with_lightning(out):
    import lightning
    from lightning.pytorch.utilities import CombinedLoader

    seen = {}
    # In the first process, nothing says yet that there will be a second.
    training = {f"early {name}": reader for name, reader in readers(out).items() if name != "validation"}

    def log(name, epoch, batch):
        if batch is not None:
            seen.setdefault(name, [[] for _ in range(EPOCHS)])[epoch].append(places(batch))

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.zeros(1))

        def train_dataloader(self):
            training.update({"late windows": Windows(out), "late excerpts": Excerpts(out)})
            loaders = {name: plain(reader, num_workers=int("windows" in name)) for name, reader in training.items()}
            return CombinedLoader(loaders, "max_size")

        def val_dataloader(self):
            return plain(Windows(out, split="validation"))

        def on_train_epoch_start(self):
            for reader in training.values():
                reader.set_epoch(self.current_epoch)

        def training_step(self, batches):
            for name, batch in batches.items():
                log(name, self.current_epoch, batch)
            return self.weight.sum()

        def validation_step(self, batch):
            log("late validation", self.current_epoch, batch)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    lightning.Trainer(accelerator="cpu", devices=2, max_epochs=EPOCHS, num_sanity_val_steps=0, **quiet).fit(Module())
    return seen


if __name__ == "__main__":
    faulthandler.dump_traceback_later(100, exit=True)  # ranks with unequal steps would wait for ever
    framework, out, logs = sys.argv[1:]
    seen = {"torch": with_torch, "accelerate": with_accelerate, "lightning": with_lightning}[framework](out)
    Path(logs, f"{os.environ['LOCAL_RANK']}.json").write_text(json.dumps(seen))
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
