"""Times commands side by side: they take turns in a shuffled order, and each figure is a median."""
import os
import random
import shutil
import statistics
import subprocess
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("SLICEPROBE_BUILD", PROJECT / "build")).resolve() / "bin"


def medians(commands, rounds, statuses=(0,), text=None):
    """By name: CPU time, wall time, peak memory. Each command reads `text`, and must exit with one of `statuses`."""
    commands = {name: [shutil.which(words[0]), *words[1:]] for name, words in commands.items() if shutil.which(words[0])}
    samples = {name: [] for name in commands}
    dice = random.Random(1)
    for _ in range(rounds):
        for name in dice.sample(list(commands), len(commands)):
            run = subprocess.run([BIN / "measure", *commands[name]], input=text, capture_output=True)
            assert run.returncode in statuses, f"{commands[name]} exits {run.returncode}: {run.stderr}"
            samples[name].append([int(figure) for figure in run.stdout.split()])
    return {name: [statistics.median(column) for column in zip(*rows)] for name, rows in samples.items()}

