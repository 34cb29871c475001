from edged.samples import Answer, Event, Sample
from edged.telemetry.quality import Quality


def sample(step, value):
    return Sample(step, str(step), 0, {}, Answer(value, {"lower": value - 1, "upper": value + 1}))


def test_the_baseline_uses_only_labels_known_when_the_sample_was_answered():
    quality, samples = Quality(), [sample(step, 10.0) for step in range(4)]
    quality.observe([Event(samples[0], 10.0), Event(samples[1]), Event(samples[2])])
    quality.observe([Event(samples[1], 14.0, asks=False), Event(samples[2], 12.0, asks=False)])
    quality.observe([Event(samples[3], 12.0)])
    assert [scored.baseline for scored in quality.recent] == [None, 10.0, 10.0, 12.0]
    assert quality.summary() == {"mae": 2.0, "baseline_mae": 2.0, "coverage": 0.25}


def test_nothing_is_reported_before_a_label():
    quality = Quality()
    quality.observe([Event(sample(0, 1.0))])
    assert quality.summary() == {}
