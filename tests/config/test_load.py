import subprocess
import sys

import pytest

from edged.cli import main
from edged.config.load import load_settings
from edged.errors import SetupError

MODEL = '[models.Line-1]\ntask = "regression"\ntarget = "NOX"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **environ):
        (tmp_path / "edged.toml").write_text(text, encoding, newline="")
        return load_settings(tmp_path / "edged.toml", environ)

    return load


def test_the_environment_overrides_the_file(load):
    settings = load(
        f'device = "a"\n{MODEL}',
        EDGED_DEVICE="b",
        EDGED_MQTT__USERNAME="u",
        EDGED_MQTT__PASSWORD="[1]",
        EDGED_HTTP__LISTEN="[::1]:80",
        EDGED_MODELS__LINE_1__FEATURES='["x", "y"]',
        EDGED_CACHE="/not/a/setting",
    )
    assert settings.device == "b"
    assert settings.mqtt.login == ("u", "[1]")
    assert settings.http.address == ("::1", 80)
    assert list(settings.models["Line-1"].features) == ["x", "y"]


def test_systemd_credentials_are_read_by_name(load, tmp_path):
    folder = tmp_path / "credentials"
    folder.mkdir()
    (folder / "mqtt.password").write_text("s3cret\n")
    (folder / "unrelated").write_bytes(b"\xff")
    settings = load('mqtt.username = "u"', CREDENTIALS_DIRECTORY=str(folder))
    assert settings.mqtt.login == ("u", "s3cret")
    (folder / "mqtt.password").write_text("s3cret", "utf-16")
    with pytest.raises(SetupError, match="password is not UTF-8"):
        load("", CREDENTIALS_DIRECTORY=str(folder))


def test_a_file_saved_on_windows_reads_the_same(load):
    assert load(MODEL.replace("\n", "\r\n"), "utf-8-sig") == load(MODEL)


def test_paths_are_relative_to_the_file(load, tmp_path):
    model = "[models.{}]\ntask = 'classification'\ninput = 'image'\nbackbone = '{}'\n"
    settings = load(
        "storage.dir = 's'\n" + model.format("a", "n.ONNX") + model.format("b", "small")
    )
    assert settings.storage.dir == tmp_path / "s"
    assert [m.backbone.model for m in settings.models.values()] == [f"{tmp_path}/n.ONNX", "small"]


def test_utf16_is_named_as_the_cause(load):
    with pytest.raises(SetupError, match="not UTF-8"):
        load(MODEL, "utf-16")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('[mqtt]\nulr = "x"', r"mqtt.ulr: is not a setting \(did you mean url\?\)"),
        (MODEL + "sead = 1", r"models.Line-1.sead: is not a setting \(did you mean seed\?\)"),
        ('[mqtt]\nhost = "x"', r"mqtt.host: is not a setting \(there are url, "),
        (MODEL + 'device = "a"', r"put device above the first \[table\]"),
        (MODEL + 'fields.a = "roof/a"', "fields.a: should be a table"),
        ("mqtt.password = 1234", "mqtt.password: should be text, in quotes"),
        (MODEL + 'input = "image"', "models.Line-1: an image model gives classes"),
        (MODEL.replace("NOX", "id"), "models.Line-1: `id` names a sample"),
        ('[mqtt]\nurl = "http://x"', "mqtt.url: should look like"),
        ('[mqtt]\nkeepalive = "soon"', "mqtt.keepalive: should be seconds"),
        ('[mqtt]\nca_file = "/nowhere"', "mqtt.ca_file: "),
        ('[models.a]\ntarget = "y"', "models.a.task: is required"),
        ('[models.status]\ntask = "classification"', "models.status: 'status' is a topic"),
        ('[models."a/b"]\ntask = "classification"', "models.a/b: a name has"),
        ('[models.".."]\ntask = "classification"', "a name has"),
        ('device = "#"', "device: a name has"),
        ('[http]\nlisten = "9464"', "http.listen: should be an address"),
        ('device =\u00a0"a"', "line 1, column 9.*no-break space"),
        ("device = \u201ca\u201d", "left double quotation mark"),
        ('```toml\ndevice = "a"\n```', "Remove the ```"),
        (MODEL + MODEL, "each table and each key once"),
        ('storage.dir = ""', "`dir` is empty"),
        (r'storage.dir = "C:\temp"', "single quotes"),
        ('storage.dir = "~no-such-user/state"', "home folder"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="deep"),
        pytest.param("a = " + "9" * 5000, "not valid TOML", id="long"),
        ("device = line1", "not valid TOML.*line 1"),
    ],
)
def test_a_bad_setting_is_named(load, text, expected):
    with pytest.raises(SetupError, match=expected):
        load(text)


@pytest.mark.parametrize(
    "text",
    [
        '[mqtt]\npasword = "hunter2"',
        '[mqtt]\npassword = "hunter2"',
        '[mqtt]\npassword = ["hunter2"]',
        '[mqtt]\nurl = "mqtt://me:hunter2/x@host"',
        '[mqtt]\nurl = "mqtt://me:12/hunter2@host"',
        '[mqtt]\nurl = "tcp://me:hunter2@host"',
        "[mqtt]\npassword = hunter2",
    ],
)
def test_no_error_quotes_a_secret(load, text):
    with pytest.raises(SetupError) as raised:
        load(text)
    assert "hunter2" not in str(raised.value)


def test_a_login_in_the_url_is_used_but_never_shown(load):
    settings = load('[mqtt]\nurl = "mqtts://me:hunter%402@host"')
    assert settings.mqtt.login == ("me", "hunter@2")
    assert (settings.mqtt.address, settings.mqtt.port) == ("mqtts://host", 8883)
    assert "hunter" not in repr(settings)


def test_check_loads_nothing_heavy(tmp_path):
    (tmp_path / "edged.toml").write_text(MODEL)
    program = (
        "import sys; from edged.cli import main; assert main(['check']) == 0;"
        "assert not {'numpy', 'torch', 'paho'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_check_warns_of_files_that_a_first_start_needs(tmp_path, capsys):
    images = "[models.b]\ntask = 'classification'\ninput = 'image'\nbackbone = 'b.onnx'\n"
    (settings := tmp_path / "edged.toml").write_text(f"{MODEL}history = 'a.csv'\n{images}")
    assert main(["check", "-c", str(settings)]) == 0
    history, backbone = capsys.readouterr().err.splitlines()
    assert f"models.Line-1.history: cannot read {tmp_path}/a.csv" in history
    assert f"models.b.backbone: cannot read {tmp_path}/b.onnx" in backbone
    for name in ("a.csv", "b.onnx"):
        (tmp_path / name).touch()
    assert main(["check", "-c", str(settings)]) == 0
    assert not capsys.readouterr().err
