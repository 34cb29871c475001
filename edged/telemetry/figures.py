"""What each figure of a report means. The keys are those of the `telemetry` topic.

A number that a learner reports under any other key is exported as a gauge.
"""

from typing import Literal, NamedTuple


class Figure(NamedTuple):
    help: str
    kind: Literal["gauge", "counter", "histogram"] = "gauge"
    label: str | None = None  # For a table of numbers: the label that its keys go under.


DEVICE = {
    "uptime_seconds": Figure("Time since the daemon started."),
    "name_clash": Figure("1 while another daemon uses this device name."),
    "cpu_percent": Figure("Use of all cores together, over the last minute."),
    "process_cpu_percent": Figure("The daemon's use of one core, over the last minute."),
    "process_cpu_seconds": Figure("CPU time that the daemon has used.", "counter"),
    "cpu_hertz": Figure("Clock of the fastest core."),
    "rss_bytes": Figure("The daemon's resident memory."),
    "memory_total_bytes": Figure("The board's memory."),
    "memory_available_bytes": Figure("Memory left, within any container or service limit."),
    "temperature_celsius": Figure("Hottest part of the chip."),
    "throttled": Figure("1 while the kernel or firmware holds the clock down."),
    "undervoltage": Figure("1 while a Raspberry Pi's supply is too weak."),
    "gpu_percent": Figure("A Jetson's GPU load."),
    "power_watts": Figure("Power that a Jetson Nano draws."),
    "disk_free_bytes": Figure("Free space under the state folder."),
    "disk_total_bytes": Figure("Size of that file system."),
    "written_bytes": Figure("Bytes that the daemon has written to storage.", "counter"),
}

MODEL = {
    "ready": Figure("1 while the model is loaded and subscribed."),
    "healthy": Figure("1 while it is also making progress and can write its state."),
    "busy": Figure("1 if it was too busy to report, so that some figures are older."),
    "received": Figure("Messages received.", "counter"),
    "predicted": Figure("Predictions published.", "counter"),
    "errors": Figure("Messages or rows refused.", "counter"),
    "shed": Figure("Unlabelled frames dropped under overload.", "counter"),
    "repeats": Figure("Labelled samples that came again, and were learned once.", "counter"),
    "recoveries": Figure("Returns to the last good state after a failed step.", "counter"),
    "learned": Figure("Labelled samples accepted over the model's life."),
    "received_per_second": Figure("Messages a second, over the last minute."),
    "predicted_per_second": Figure("Predictions a second, over the last minute."),
    "learned_per_second": Figure("Labelled samples a second, over the last minute."),
    "errors_per_second": Figure("Refusals a second, over the last minute."),
    "latency_seconds": Figure("From a message's arrival to its answer.", "histogram"),
    "latency_p50_seconds": Figure("Median latency over the last minute."),
    "latency_p99_seconds": Figure("99th percentile of latency over the last minute."),
    "queue": Figure("Messages waiting."),
    "pending": Figure("Samples awaiting a label."),
    "pending_bytes": Figure("Memory that those take."),
    "expired": Figure("Samples dropped while awaiting a label.", "counter"),
    "unmatched_labels": Figure("Labels that matched no sample.", "counter"),
    "unlearned": Figure("Labelled samples that a frozen model or replica passed over.", "counter"),
    "frozen": Figure("1 while learning is switched off."),
    "review_queue": Figure("Samples that wait for a person's label."),
    "training_steps": Figure("Gradient steps taken."),
    "training_seconds": Figure("Time on labelled batches and background training.", "counter"),
    "training_share": Figure("Share of idle time that the governor allows for training."),
    "governor": Figure("By cause: 0 is clear, 1 slows training and 2 pauses it.", label="cause"),
    "prototypes": Figure("Prototypes that a regressor keeps for rehearsal."),
    "buffer_samples": Figure("Samples in a classifier's replay buffer."),
    "buffer_bytes": Figure("Memory that the replay buffer takes."),
    "checkpoint_age_seconds": Figure("Time since the last checkpoint."),
    "checkpoint_bytes": Figure("Size of the last checkpoint."),
    "journal_bytes": Figure("Size of the journal since that checkpoint."),
    "unwritten_bytes": Figure("Labelled samples that wait in memory for the disk."),
    "damaged_files": Figure("Stored files that were found damaged.", "counter"),
    "drift": Figure("Evidence, from 0 to 1, that the target now behaves differently."),
    "drift_events": Figure("Times that the evidence has reached 1.", "counter"),
    "mae": Figure("Mean absolute error of recent predictions."),
    "baseline_mae": Figure("The same for repeating the last known label."),
    "coverage": Figure("Share of recent labels inside the 90% interval."),
    "accuracy": Figure("Share of recent labels that the best class matched."),
    "baseline_accuracy": Figure("The same for repeating the last known label."),
    "class_accuracy": Figure("Accuracy on each of the commonest recent classes.", label="class"),
}
