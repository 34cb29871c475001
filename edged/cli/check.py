"""`edged check`"""

import argparse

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
    return 0
