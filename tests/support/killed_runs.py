"""Run as a program: train once for each file that a run writes, and kill -9 that run in the middle of that write."""

import itertools
import os
import signal
import sys
from pathlib import Path

from matplotlib.figure import Figure
from quick_pictures import render_once
from tiny_runs import train

STEPS = 1024


def die_in_write(number):
    writes = itertools.count()

    def fsync(descriptor):
        if next(writes) == number:
            os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
            os.kill(os.getpid(), signal.SIGKILL)

    os.fsync = fsync


def main(folder):
    Figure.savefig = render_once
    train(folder / "warm-up", total_steps=STEPS)  # The forks then inherit the loaded compiled code.
    for number in itertools.count():
        if (child := os.fork()) == 0:
            die_in_write(number)
            train(folder / f"killed-{number:02}", total_steps=STEPS)
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
