"""edged and its peers in turn, with ratios and their spread: docs/benchmarks.md.

python -m scripts.bench DATA [--avalanche PYTHON]
"""

import argparse
import subprocess
import sys
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("data", type=Path, help="the folder that holds tables/, streams/ and images/")
parser.add_argument("--avalanche", metavar="PYTHON", help="one that has avalanche-lib and timm")
args = parser.parse_args()

runs = [
    ["mqtt_sensors", args.data],
    ["frames", args.data],
    ["regression_speed", "rates", args.data / "streams/gas_turbine_nox.csv.gz"],
    ["sparsity"],
    ["commands", args.data],
    ["growth"],
]
if args.avalanche:
    runs.append(["avalanche_race", args.data, "--python", args.avalanche])
# A process each, so that none is timed with what another has loaded.
for name, *arguments in runs:
    print(f"\n== {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"scripts.bench.{name}", *arguments], check=True)
