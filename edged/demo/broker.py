"""An MQTT 3.1.1 broker on loopback, run as a child process. Fit for the demo only."""

import asyncio
import logging
import sys

from amqtt.broker import Broker


async def serve(port: int) -> None:
    await Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
            "plugins": {
                "amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}
            },
        }
    ).start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    logging.disable()  # It would log every client that tries MQTT 5 first.
    asyncio.run(serve(int(sys.argv[1])))
