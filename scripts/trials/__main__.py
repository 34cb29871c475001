"""Run the durability trials at full size: `python -m scripts.trials [NAME...]`."""

import argparse
import importlib
import tempfile
from pathlib import Path

TRIALS = ["kills", "power_cuts", "bad_disk", "broker_faults", "overload", "soak", "wear"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"among {', '.join(TRIALS)}")
    for name in parser.parse_args().names or TRIALS:
        with tempfile.TemporaryDirectory() as folder:
            result = importlib.import_module(f"scripts.trials.{name}").run(Path(folder))
        print(f"{name}: {result}", flush=True)
