import pytest

from edged.cli import main


@pytest.mark.parametrize(
    "arguments",
    [
        "-m parts rename_class label=nut to=bolt",
        "rename_class -m parts label=nut to=bolt",
        "rename_class label=nut -m parts to=bolt",
        "rename_class label=nut to=bolt -m parts",
    ],
)
def test_options_may_stand_anywhere_among_values(arguments, monkeypatch, tmp_path):
    asked = []
    monkeypatch.setattr("edged.daemon.remote.ask", lambda _, *sent, **__: asked.append(sent))
    (settings := tmp_path / "edged.toml").touch()
    assert main(["ctl", *arguments.split(), "-c", str(settings)]) == 0
    assert asked == [("rename_class", {"label": "nut", "to": "bolt", "model": "parts"})]
