"""What a user would write in place of edged: `python -m scripts.bench.mqtt_peers KIND PORT`."""

import io
import json
import socket
import sys
from itertools import pairwise

import paho.mqtt.client as paho


def echo():
    return lambda payload: payload


def bare_numpy(features):
    """The least that numpy must do for an answer: a network of edged's size, and nothing else."""
    import numpy as np

    rng = np.random.default_rng(0)
    starts = rng.normal(size=17)
    sizes = pairwise((int(features) * len(starts), 128, 128, 15))
    layers = [rng.normal(0, 0.1, (inputs + 1, width)).astype("f4") for inputs, width in sizes]

    def answer(payload):
        row = json.loads(payload)
        name = row.pop("id")
        hidden = (np.array([*row.values()])[:, None] - starts).clip(0, 1).ravel().astype("f4")
        for layer in layers:
            outputs = hidden @ layer[1:] + layer[0]
            hidden = np.maximum(outputs, 0)
        shares = np.exp(outputs[:5])
        return json.dumps({"id": name, "value": float(shares @ outputs[5:10] / shares.sum())})

    return answer


def river_forest():
    from river import forest, preprocessing

    model = preprocessing.StandardScaler() | forest.ARFRegressor(seed=0)

    def answer(payload):
        row = json.loads(payload)
        name, target = row.pop("id", None), row.pop("y", None)
        value = model.predict_one(row)
        if target is not None:
            model.learn_one(row, target)
        return json.dumps({"id": name, "value": value})

    return answer


def eager_timm(name, side):
    import numpy as np
    import timm
    import torch
    from PIL import Image

    torch.set_num_threads(1)
    network = timm.create_model(name, pretrained=True, num_classes=0).eval()
    side, stats = int(side), network.pretrained_cfg
    mean, std = (torch.tensor(stats[key]).view(3, 1, 1) for key in ("mean", "std"))
    class_means = torch.randn(3, network(torch.zeros(1, 3, side, side)).shape[1])

    @torch.inference_mode()
    def answer(payload):
        frame = Image.open(io.BytesIO(payload)).convert("RGB")
        pixels = torch.from_numpy(np.array(frame.resize((side, side), Image.Resampling.BILINEAR)))
        features = network(((pixels.permute(2, 0, 1) / 255 - mean) / std)[None])
        return json.dumps({"value": int(torch.cdist(features, class_means).argmin())})

    return answer


def serve(kind, port, *arguments):
    peers = {"echo": echo, "numpy": bare_numpy, "river": river_forest, "timm": eager_timm}
    answer = peers[kind](*arguments)
    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.on_socket_open = lambda _c, _d, opened: opened.setsockopt(
        socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
    )
    client.on_connect = lambda *_: client.subscribe(f"{kind}/sample", qos=1)
    client.on_subscribe = lambda *_: print("ready", flush=True)
    client.on_message = lambda _c, _d, m: client.publish(f"{kind}/prediction", answer(m.payload))
    client.connect("127.0.0.1", int(port))
    client.loop_forever()


if __name__ == "__main__":
    serve(*sys.argv[1:])
