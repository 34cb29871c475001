"""Avalanche on a folder of images, as its user would write it. It needs no part of edged.

The one argument is JSON, from scripts.bench.avalanche_race. The last line of output is JSON.
"""

import json
import sys
import time
from functools import partial

import timm
import torch
from avalanche.benchmarks import nc_benchmark
from avalanche.training import Replay, StreamingLDA
from avalanche.training.plugins import EvaluationPlugin
from torchvision import transforms
from torchvision.datasets import ImageFolder

BATCH = 16
MEMORY = 300


def streaming_lda(backbone, classes):
    network = timm.create_model(backbone, pretrained=True, num_classes=0).eval()
    network.requires_grad_(False)
    strategy = StreamingLDA(
        slda_model=network,
        criterion=torch.nn.CrossEntropyLoss(),
        input_size=network.head_hidden_size,
        num_classes=classes,
        train_mb_size=BATCH,
        evaluator=EvaluationPlugin(loggers=[]),
    )
    return strategy, lambda images: strategy.predict(network(images))


def replay(backbone, classes, layout=torch.contiguous_format):
    network = timm.create_model(backbone, pretrained=True, num_classes=classes)
    network.to(memory_format=layout)
    strategy = Replay(
        model=network,
        optimizer=torch.optim.SGD(network.parameters(), lr=0.01, momentum=0.9),
        criterion=torch.nn.CrossEntropyLoss(),
        mem_size=MEMORY,
        train_mb_size=BATCH,
        evaluator=EvaluationPlugin(loggers=[]),
    )
    return strategy, lambda images: network.eval()(images)


PEERS = {
    "lda": streaming_lda,
    "replay": replay,
    "tuned_replay": partial(replay, layout=torch.channels_last),
}


def main(kind, folder, backbone, side, tasks):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    published = timm.models.get_pretrained_cfg(backbone)
    prepare = transforms.Compose(
        [
            transforms.Resize((side, side), transforms.InterpolationMode.BICUBIC),
            transforms.ToTensor(),
            transforms.Normalize(published.mean, published.std),
        ]
    )
    train, test = (ImageFolder(f"{folder}/{split}", prepare) for split in ("train", "test"))
    order = [train.class_to_idx[label] for task in tasks for label in task]
    stream = nc_benchmark(train, test, len(tasks), task_labels=False, fixed_class_order=order)
    strategy, scores = PEERS[kind](backbone, len(order))

    started = time.perf_counter()
    for experience in stream.train_stream:
        strategy.train(experience, num_workers=0, pin_memory=False)
    rate = len(train) / (time.perf_counter() - started)
    with torch.no_grad():
        batches = torch.utils.data.DataLoader(test, BATCH)
        right = sum(int((scores(images).argmax(1) == labels).sum()) for images, labels in batches)
    print(json.dumps({"samples_per_s": rate, "test": {"accuracy": right / len(test)}}))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
