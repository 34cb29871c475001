"""Fetch and export a backbone now, so that the daemon's first start needs no network."""

import argparse
from pathlib import Path

from edged.cli.options import log_to_stderr


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        nargs="?",
        default="default",
        help="small, default, accurate, a timm model's name, or an .onnx or .tflite file",
    )
    parser.add_argument("--size", type=_side, help="side in pixels that frames are scaled to")
    parser.add_argument(
        "-o", "--output", type=Path, help="also write it to this file, to copy to another device"
    )


def _side(text: str) -> int:
    if not (text.isdecimal() and 16 <= int(text) <= 1024):
        raise argparse.ArgumentTypeError("should be a whole number from 16 to 1024")
    return int(text)


def run(args: argparse.Namespace) -> int:
    from edged.backbones.store import backbone_file, copy_backbone, open_backbone
    from edged.config.backbone import BackboneConfig

    log_to_stderr()
    config = BackboneConfig(model=args.model or "default", size=args.size)
    backbone = open_backbone(config, keep_in=None, threads=1)
    path = copy_backbone(config, args.output) if args.output else backbone_file(config)
    print(f"File:      {path} ({path.stat().st_size / 2**20:.1f} MiB)")
    print("Input:     {} x {} pixels".format(*backbone.input_size))
    print(f"Embedding: {' + '.join(map(str, backbone.widths))} features")
    cut = backbone.trunk_shape
    print(f"Tail:      {'from a map of ' + ' x '.join(map(str, cut)) if cut else 'none'}")
    print(f"Identity:  {backbone.identity}")
    return 0
