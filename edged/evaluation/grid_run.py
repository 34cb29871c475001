"""One run of a grid: teach the tasks in turn, and after each examine all those taught so far."""

import resource
import time
from collections.abc import Sequence
from statistics import fmean

from edged.config.limits import Limits
from edged.config.model import ModelConfig
from edged.evaluation.grid_course import Course
from edged.pipeline.factory import build_learner
from edged.telemetry.quality import best_class

MEASURES = {
    "accuracy": "Accuracy (%)",
    "forgetting": "Forgetting (points)",
    "training_s": "Training (CPU s)",
    "inference_ms": "Inference (CPU ms)",
    "peak_mib": "Peak memory (MiB)",
}


def run_course(course: Course, config: ModelConfig, limits: Limits) -> dict[str, float]:
    """The `MEASURES`. The peak is the process's, so each run needs a process of its own."""
    learner = build_learner(config, limits)
    history: list[list[list[bool]]] = []  # After each task, for each task, whether it was right.
    training = inference = 0.0
    taught = 0
    for task in range(course.tasks):
        for samples, labels in course.batches("train", task, taught):
            training -= time.process_time()
            learner.learn(samples, labels)
            training += time.process_time()
            taught += len(samples)
        training -= time.process_time()
        while learner.adapt():
            pass
        training += time.process_time()

        history.append([[] for _ in range(task + 1)])
        for earlier, marks in enumerate(history[-1]):
            # Far from any label, so that a sensor model's memory of the latest ones has no say.
            for samples, labels in course.batches("test", earlier, taught + 2**20):
                inference -= time.process_time()
                answers = [learner.predict([sample])[0] for sample in samples]
                inference += time.process_time()
                marks += [best_class(a) == label for a, label in zip(answers, labels, strict=True)]
    return {
        "accuracy": 100 * fmean(mark for marks in history[-1] for mark in marks),
        "forgetting": 100 * forgetting([[fmean(m or [0]) for m in exam] for exam in history]),
        "training_s": training,
        "inference_ms": 1000 * inference / sum(len(marks) for exam in history for marks in exam),
        "peak_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


def forgetting(accuracies: Sequence[Sequence[float]]) -> float:
    """The mean fall of each task but the last, from its best to the end (Chaudhry et al., 2018).

    Row t holds the accuracy on tasks 0 to t after task t.

    >>> forgetting([[1.0], [0.5, 0.75], [0.25, 0.5, 1.0]])
    0.5
    """
    *earlier, final = accuracies
    falls = [max(row[task] for row in earlier[task:]) - final[task] for task in range(len(earlier))]
    return fmean(falls or [0])
