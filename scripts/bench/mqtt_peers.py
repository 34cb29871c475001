"""What a user would write in place of edged: `python -m scripts.bench.mqtt_peers KIND PORT`."""

import io
import json
import socket
import sys

import paho.mqtt.client as paho


def echo():
    return lambda payload: payload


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
    answer = {"echo": echo, "river": river_forest, "timm": eager_timm}[kind](*arguments)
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
