"""Times our code and its baselines in one run. `compare` records the ratio and never fails on it."""

import compileall
import os
import threading
import time
from pathlib import Path

import psutil
import pytest

import socialcausal as sc

DATA = Path(os.environ.get("SOCIALCAUSAL_DATA", Path(__file__).parents[2] / "shared" / "data"))
SECONDS_EACH, LONG_CALL = 0.5, 1.5  # a call shorter than the second is always repeated
MAX_ROUNDS = 200
ROWS = []


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("set SOCIALCAUSAL_DATA to the folder of real data sets")
    return DATA


@pytest.fixture(scope="session")
def bytecode():
    """pip compiles what it installs. A checkout may otherwise compile its source in every process."""
    compileall.compile_dir(Path(sc.__file__).parent, quiet=1)


@pytest.fixture
def commands(bytecode, tmp_path, monkeypatch):
    """An empty folder to run commands in."""
    monkeypatch.chdir(tmp_path)


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def rounds_for(first_time):
    return min(MAX_ROUNDS, max(int(SECONDS_EACH / first_time), int(first_time < LONG_CALL)))


def best_seconds(function):
    first = seconds(function)
    return min([first, *(seconds(function) for _ in range(rounds_for(first)))])


def seconds_and_peak(function):
    """One call's time, and how far it raised resident memory, sampled every 5 ms."""
    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def sample():
        while not done.wait(0.005):
            samples.append(process.memory_info().rss)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        elapsed = seconds(function)
    finally:
        done.set()
        sampler.join()
    return elapsed, max(samples) - samples[0]


@pytest.fixture
def compare(benchmark):
    """compare(work, ours, {name: baseline}, target=...) times each, and keeps the fastest baseline.

    A baseline is a function, or seconds worked out from a measurement in this run. The ratio is the
    baseline's time over ours, so "at most 2x its time" is `target=0.5`. `memory` is a limit in GiB.
    """

    def run(work, ours, baselines, target=None, memory=None):
        first, peak = seconds_and_peak(ours)
        best = first
        if rounds := rounds_for(first):
            benchmark.pedantic(ours, rounds=rounds)
            best = min(first, benchmark.stats.stats.min)
        times = {name: best_seconds(x) if callable(x) else x for name, x in baselines.items()}
        name = min(times, key=times.get)
        row = {"work": work, "ours": best, "baseline": name, "theirs": times[name], "target": target}
        row |= {"peak": peak, "memory": memory}
        benchmark.extra_info.update(row)
        ROWS.append(row)
        return row

    return run


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    write("| work | ours | baseline | its time | ratio | target | peak MiB | met |")
    write("|---|--:|---|--:|--:|--:|--:|---|")
    for row in ROWS:
        ratio, target = row["theirs"] / row["ours"], row["target"]
        met = ratio >= (target or 0) and row["peak"] <= (row["memory"] or float("inf")) * 2**30
        cells = [row["work"], f"{row['ours']:.3g} s", row["baseline"], f"{row['theirs']:.3g} s"]
        cells += [f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.3g}×", f"{target:.3g}×" if target else ""]
        cells += [f"{row['peak'] / 2**20:,.0f}", ("yes" if met else "no") if target else ""]
        write(f"| {' | '.join(cells)} |")
