"""Time the whole process of `kcagg fit` and `kcagg predict`, and measure its peak memory."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

TRAIN = Path(__file__).parents[1] / "data" / "abalone.csv"
KCAGG = Path(sys.executable).with_name("kcagg")


def measure(label: str, *arguments: object) -> None:
    start = time.perf_counter()
    process = subprocess.Popen([KCAGG, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{label} failed"
    print(f"| {label} | {time.perf_counter() - start:.1f} | {usage.ru_maxrss / 1000:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the long file to predict")
    sizes = [1000, parser.parse_args().rows]
    print("| Command | Seconds | Peak memory of the main process, MB |\n|---|--:|--:|")
    with TemporaryDirectory() as folder:
        model, new, out = (Path(folder, name) for name in ("m.kcagg", "new.csv", "out.csv"))
        measure("`fit`, 4,177 rows", "fit", TRAIN, "--target", "rings", "--output", model)
        for rows in sizes:
            pd.read_csv(TRAIN).sample(rows, replace=True, random_state=0).to_csv(new, index=False)
            measure(f"`predict`, {rows:,} rows", "predict", model, new, "--output", out)


if __name__ == "__main__":
    main()
