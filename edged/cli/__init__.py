"""The `edged` command. Only the chosen command's module is imported, so the rest cost nothing."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from edged import __version__
from edged.errors import EdgedError

COMMANDS = {
    "run": "Run the daemon",
    "check": "Check a settings file",
    "demo": "Watch edged learn, with a broker of its own",
    "feed": "Publish a table or a folder of images to a running daemon",
    "evaluate": "Score a learner on a table or a folder of images, with no broker",
    "grid": "Compare replay methods, sparsities and buffer sizes",
    "inspect": "Listen to topics, and print settings that would read them",
    "ctl": "Send a request to a running daemon",
    "export": "Write a model to one checked file",
    "import": "Replace a model with an exported one",
    "backbone": "Fetch and export an image feature extractor",
    "doctor": "Check this board, and suggest a backbone",
}
EXTRAS = {
    "PIL": "vision",
    "onnx": "vision",
    "onnxruntime": "vision",
    "timm": "vision",
    "ai_edge_litert": "tflite",
    "matplotlib": "plots",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    # The products here are small: BLAS threads would only spin, and take cores from other models.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")

    args = _parse(argv)
    try:
        return int(args.run(args))
    except EdgedError as error:
        print(f"edged: {error}", file=sys.stderr)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        print(f"edged: Cannot use {error.filename}: {error.strerror}.", file=sys.stderr)
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        remedy = f'In a checkout of edged, run: pip install ".[{EXTRAS[error.name]}]"'
        print(f"edged: This needs {error.name}. {remedy}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("edged", description="Continual learning over MQTT.")
    parser.add_argument("--version", action="version", version=f"edged {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary}.")
        if argv and argv[0] == name:
            module = importlib.import_module(f"edged.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
            # Plain parsing refuses values after an option, as in `ctl teach -m parts label=nut`.
            return command.parse_intermixed_args(argv[1:])
    return parser.parse_args(argv)
