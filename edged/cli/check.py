"""`edged check`"""

import argparse
import os
import sys

from edged.cli.options import add_config_option, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)


def run(args: argparse.Namespace) -> int:
    settings = settings_from(args)
    settings.require_models()
    print("The settings are valid.")
    print(f"  broker  {settings.mqtt.address}")
    print(f"  topics  edged/{settings.device}/...")
    print(f"  state   {settings.storage.dir}")
    for name, model in settings.models.items():
        print(f"  model   {name}: {model.task} of {model.target!r} from {model.input}")
        for key, file in (("history", model.history), ("backbone", model.backbone.file)):
            # No error, since a model that has started once needs neither file.
            if file and not os.access(file, os.R_OK):
                warning = f"cannot read {file}, which the model needs for its first start"
                print(f"edged: models.{name}.{key}: {warning}.", file=sys.stderr)
    return 0
