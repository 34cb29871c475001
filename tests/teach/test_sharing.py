"""Models as files, replicas, and class statistics between peers."""

import itertools
import json

from scripts.rig import Broker, Probe, wait_until
from scripts.trials.common import rows
from tests.teach.lessons import REGRESSOR, counts, photo, ranking, recognise, teach

PUBLISH = 'sharing = { publish = true, interval = "0s" }\n'
FOLLOW = 'sharing.follow = "rig"\n'
EXCHANGE = 'sharing = { exchange = "line", interval = "0s" }\n'


def test_a_model_moves_as_one_file_with_or_without_daemons(start, parts, command, tmp_path):
    source, target, file = start(parts()), start(parts(), device="other"), tmp_path / "parts.edged"
    teach(source.http, "nut", "bolt")
    teach(target.http, "screw")
    assert command(source, "export", file)[0] == command(target, "import", file)[0] == 0
    assert ranking(target.http, "nut") == ranking(source.http, "nut")
    target.http.ask("undo")
    assert counts(target.http) == {"screw": 5}

    teach(source.http, "washer")
    expected = ranking(source.http, "washer")
    source.kill()
    target.kill()
    assert source.command("export", file).returncode == 0
    assert target.command("import", file).returncode == 0
    target.start()
    assert ranking(target.http, "washer") == expected
    teach(target.http, "nut", seeds=[9])
    assert counts(target.http) == {"nut": 6, "bolt": 5, "washer": 5}


def test_a_damaged_or_mismatched_file_changes_nothing(start, parts, command, tmp_path):
    daemon, stranger = start(parts()), start(parts(seed=1) + REGRESSOR, device="other").http
    teach(daemon.http, "nut", "bolt")
    teach(stranger, "screw")
    good, before = daemon.http.fetch("/api/export").body, ranking(daemon.http, "nut")

    def flipped(at):
        return good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :]

    checkpoint = next((daemon.state / "parts").glob("checkpoint-*")).read_bytes()
    for content, cause in [
        *((flipped(at), "damaged") for at in (3, len(good) // 2, len(good) - 1)),
        (good[:-10], "damaged"),
        (b"", "damaged"),
        (photo("nut", 0), "not an edged model"),
        (checkpoint, "not an exported edged model"),
        (stranger.fetch("/api/export?model=parts").body, "backbone was"),
        (stranger.fetch("/api/export?model=nox").body, "task was"),
    ]:
        (file := tmp_path / "bad.edged").write_bytes(content)
        status, message = command(daemon, "import", file)
        assert status == 1 and cause in message, message
    assert ranking(daemon.http, "nut") == before
    assert daemon.http.ask("snapshots")["snapshots"] == []


def test_two_replicas_answer_each_message_once_and_one_carries_on(start, broker):
    trainer = start(REGRESSOR + PUBLISH)
    trainer.http.upload(list(rows(200)))
    replicas = [start(REGRESSOR + FOLLOW, device=name) for name in ("left", "right")]

    def figures(replica):
        return replica.http.ask("stats")["models"]["nox"]

    wait_until(lambda: all(figures(each)["learned"] == 200 for each in replicas))
    with Probe(broker, [topic := "edged/rig-replicas/nox/prediction"]) as probe:

        def send(first):
            for row in rows(100, start=first, labelled=False):
                probe.publish("edged/rig-replicas/nox/sample", row)
            wait_until(lambda: len(probe.heard[topic]) >= first + 100)

        send(0)
        shares = [figures(each)["predicted"] for each in replicas]
        assert sum(shares) == 100 and min(shares) > 0
        with Probe(broker, ["edged/left/status"]) as watcher:
            replicas[0].kill()
            wait_until(lambda: b"offline" in watcher.heard["edged/left/status"])
        send(100)
        assert figures(replicas[1])["predicted"] == shares[1] + 100
    answers = [json.loads(payload) for payload in probe.heard[topic]]
    assert sorted(each["id"] for each in answers) == sorted(f"row-{n}" for n in range(200))
    assert None not in [each["value"] for each in answers]


def test_a_replica_follows_corrections_learns_nothing_and_outlives_its_trainer(
    start, parts, broker
):
    trainer = start(parts() + PUBLISH)
    teach(trainer.http, "nut", "bolt", "screw")
    replica = start(parts() + FOLLOW, device="left")
    trainer.http.ask("forget_class", label="screw")
    wait_until(lambda: counts(replica.http) == {"nut": 5, "bolt": 5})
    assert ranking(replica.http, "nut") == ranking(trainer.http, "nut")
    assert replica.http.request("reset")["code"] == "replica"
    with Probe(broker, [errors := "edged/rig-replicas/parts/error", "edged/left/#"]) as probe:
        probe.publish("edged/rig-replicas/parts/sample/washer", photo("washer", 0))
        assert b"does not learn" in wait_until(lambda: probe.heard[errors])[0]
        trainer.kill()
        probe.publish("edged/rig/parts/snapshot", b"").wait_for_publish()
        probe.publish("edged/rig/parts/snapshot", b"damaged", retain=True).wait_for_publish()
        replica.stop()
        replica.start()
        wait_until(lambda: "damaged" in replica.log)
    assert counts(replica.http) == {"nut": 5, "bolt": 5}


def test_peers_answer_as_one_model_taught_everything(start, parts):
    lessons = {"a": ("nut", "bolt"), "b": ("washer",), "c": ("screw",)}
    peers = {name: start(parts() + EXCHANGE, device=name) for name in lessons}
    for name, taught in lessons.items():
        teach(peers[name].http, *taught)
    for peer in peers.values():
        wait_until(lambda http=peer.http: sum(counts(http, key="peer_count").values()) >= 10)
        for part in itertools.chain(*lessons.values()):
            wait_until(lambda http=peer.http, part=part: recognise(http, part) == part)

    peers["c"].http.ask("forget_class", label="screw")
    wait_until(lambda: "screw" not in counts(peers["a"].http))
    peers["b"].stop()
    peers["b"].config.write_text(parts())  # Opting out withdraws what it shared.
    peers["b"].start()
    wait_until(lambda: "washer" not in counts(peers["a"].http))


def test_merging_is_idempotent_and_order_free_and_refuses_strangers(
    start, parts, probe, statistics_of
):
    def share_of(*taught, backbone=0):
        daemon = start(parts(backbone), device="-".join(taught))
        teach(daemon.http, *taught)
        return statistics_of(daemon)

    shares = {"x": share_of("nut", "bolt"), "y": share_of("bolt", "washer")}
    answers = []
    for group, order in [("one", "xy"), ("two", "yxyyx")]:
        http = start(parts() + f'sharing.exchange = "{group}"\n', device=group).http
        for peer in order:
            probe.publish(f"edged/{peer}/parts/statistics/{group}", shares[peer], retain=True)
            wait_until(lambda h=http, peer=peer: f"{peer}/parts" in h.ask("classes")["peers"])
        assert counts(http, key="peer_count") == {"nut": 5, "bolt": 10, "washer": 5}
        answers.append([ranking(http, part) for part in ("nut", "bolt", "screw")])
    assert answers[0] == answers[1]

    probe.client.subscribe("edged/two/parts/error", 1)
    refusals = probe.heard["edged/two/parts/error"]
    for count, share in enumerate([share_of("screw", backbone=1), shares["x"][:-9]], 1):
        probe.publish("edged/x/parts/statistics/two", share)
        wait_until(lambda count=count: len(refusals) == count)
    assert [json.loads(each)["code"] for each in refusals] == ["other_backbone", "bad_statistics"]
    assert [ranking(http, part) for part in ("nut", "bolt", "screw")] == answers[1]


def test_a_share_that_the_broker_would_refuse_is_reported(start, parts, tmp_path):
    with Broker(tmp_path / "strict", "allow_anonymous true\nmax_packet_size 4000") as strict:
        daemon = start(parts() + EXCHANGE, broker=strict)
        teach(daemon.http, "nut")
        wait_until(lambda: "larger than the broker accepts" in daemon.log)
        assert daemon.http.fetch("/healthz").status == 200
