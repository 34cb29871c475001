"""Tables and image folders, as people save them."""

import gzip
import os
import zipfile

import pytest

from edged.config.inputs import InputConfig
from edged.config.limits import Limits
from edged.errors import InputError
from edged.ingest.files import open_for_model, open_source, to_message, to_reading
from tests.ingest.harness import NOON, Inlet
from tests.ingest.tables import CLEAN, ROWS, SAVED


@pytest.fixture
def table(tmp_path):
    def save_and_open(content, name="t.csv", target=None, task=None, like=None, **settings):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        config = InputConfig(task="regression", target="power", **settings) if settings else None
        return open_source(
            path, target=target, task=task, limits=Limits(), config=config, like=like
        )

    return save_and_open


def pairs(source):
    return [(record.values, record.target) for record in source]


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(table, way):
    source = table(SAVED[way])
    assert (pairs(source), source.count) == (ROWS, 3)
    assert (source.task, source.target) == ("regression", "power")


def test_gzip_and_letter_case(table):
    assert pairs(table(gzip.compress(CLEAN.encode()), "T.CSV.GZ", target="POWER")) == ROWS


def test_a_column_is_found_however_its_accent_is_stored(table):
    assert table("a,de\u0301bit,b\n1,2,3\n", target="d\u00e9bit").columns == ["a", "b"]


def test_test_data_takes_the_training_datas_columns_and_spellings(table):
    train = table("temp,grade\n1,Good\n2,bad\n")
    test = table("Grade,extra,TEMP\nGOOD.,0,3\n", "u.csv", target="grade", like=train)
    assert pairs(test) == [({"temp": 3}, "Good")]
    with pytest.raises(InputError, match="no column 'temp'"):
        table("heat,grade\n3,bad\n", "v.csv", like=train)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("1,2\n3,4\n", "Add a header"),
        ("x,1,2\ny,3,4\n", "Add a header"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.replace("temp", "°C").encode("cp1252"), "UTF-8"),
        (CLEAN.replace("980", "about 980"), "line 3: 'about 980' in column 'flow'"),
        (CLEAN.replace("980,", ""), "line 3.* 2 cells"),
        (CLEAN.replace("-1.25", "-1,25"), "line 3.* 4 cells"),
        (CLEAN.replace("980", '"980'), "never closed"),
        (CLEAN.replace("1200", "1200 l").replace("980", "980 ml"), "both l and ml"),
        (CLEAN.replace("flow", "temp"), "two columns named"),
        ("a;b\n1.200;3\n2.500;4\n", "could be a fraction"),
        ("a,b\n" + "".join(f"{n},part {n}\n" for n in range(30)), "--target"),
        ('{"a": 1, "b": 2}\n{"a": 1,\n', "line 2.*one whole object"),
        ("a,b\n20%,1\n0.3,2\n", "both '20%' and '0.3'"),
        ("a,b\n" + "1,pending\n" * 5 + "1,2.5\n1,3.5\n1,4.5\n", "line 2: 'pending'"),
        ('[{"a": 1, "b": 2}]', "one JSON array"),
        ("a,b\n" + "1" * 2**20, "line 2 has over"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_what_cannot_be_read_for_sure_is_explained(table, content, message):
    with pytest.raises(InputError, match=message):
        pairs(table(content))


def test_a_stated_decimal_mark_settles_doubt(table):
    assert pairs(table("a;power\n1.200;3\n", decimal=",")) == [({"a": 1200}, 3)]


def test_gaps_and_sentinels_are_missing(table):
    content = "a,b,power\n,n/a,1\n-200,0,-200\n-200,#DIV/0!,2\n"
    nothing = {"a": None, "b": None}
    assert pairs(table(content, missing=-200)) == [
        (nothing, 1),
        (nothing | {"b": 0}, None),
        (nothing, 2),
    ]
    assert "set missing = -200" in table(content).notes[0]


@pytest.mark.parametrize(
    ("cells", "task"),
    [
        (["cat", "dog"], "classification"),
        (["TRUE", "false"], "classification"),
        (["0", "1"], "classification"),
        (["0", "1", "2"], "regression"),
        (["0.0", "1.0"], "classification"),  # As pandas writes flags that have gaps.
    ],
)
def test_the_task_is_inferred(table, cells, task):
    assert table("a,b\n" + "".join(f"1.5,{cell}\n" for cell in cells)).task == task


@pytest.mark.parametrize(("name", "first"), [("Sample No", 1001), ("when", 1_800_014_400)])
def test_a_serial_number_is_left_out_wherever_it_stands(table, name, first):
    rows = "".join(f"{n % 4},{first + 3 * n},{n % 3},{n}\n" for n in range(9))
    assert table(f"a,{name},count,y\n{rows}").columns == ["a", "count"]


@pytest.mark.parametrize(("last", "count"), [(",21", 6), ("12,21", 6), ("2,21", 7), (",50", 7)])
def test_a_total_with_no_label_is_told_by_its_sums(table, last, count):
    source = table("a,y\n" + "".join(f"2,{n}\n" for n in range(1, 7)) + last)
    assert len(pairs(source)) == source.count == count


def test_values_that_are_spelled_like_a_header_or_a_summary_are_data(table):
    assert pairs(table("a,fault\n1,fault\n2,ok\n")) == [({"a": 1}, "fault"), ({"a": 2}, "ok")]
    assert table("mode,a,y\neco,1,2\nmax,3,4\nmax,5,6\n").count == 3


def test_details_above_two_columns(table):
    source = table("Site,North\nInterval,10\n\na,y\n" + "1,2\n" * 4)
    assert pairs(source) == [({"a": 1}, 2)] * 4


def test_wavelengths_may_name_columns_beside_a_class(table):
    assert table("400,410,kind\n" + "1,2,oak\n3,4,ash\n" * 4).columns == ["400", "410"]


def test_a_sensor_that_mostly_reports_a_fault_is_still_read(table):
    content = "a,power\n" + "ERR,1\n" * 5 + "1.5,2\n2.5,3\n3.5,4\n"
    values = [record.values["a"] for record in table(content, missing="ERR")]
    assert values == [None] * 5 + [1.5, 2.5, 3.5]


def test_row_numbers_are_left_out_but_a_sorted_measurement_is_not(table):
    rows = "".join(f"{n + 1},{20 + n},{n % 2},{n}\n" for n in range(9))
    source = table("No,age,k,y\n" + rows)
    assert (source.columns, source.notes) == (
        ["age", "k"],
        ["Left out column 'No': it numbers the rows."],
    )


@pytest.mark.parametrize(
    "time",
    [
        "2027-01-15T12:00Z",
        "15.01.2027 12:00",
        "1/15/27 12:00 PM",
        "15-Jan-2027 12:00",
        "46402.5",
        "20270115120000",
    ],
)
def test_times_in_a_table(table, time):
    [record] = table(f"date,a,power\n{time},1,2\n", timezone="UTC")
    assert record.time == NOON


def test_a_date_that_could_be_either_matters_only_to_a_model_that_uses_time(table):
    content = "Date;Time;a;power\n01/02/2027;12.00.00;1;2\n"
    assert [record.time for record in table(content)] == [None]
    with pytest.raises(InputError, match="day_first"):
        table(content, horizon="1h")
    [record] = table(content, horizon="1h", day_first=True, timezone="UTC")
    assert record.time == NOON + 17 * 86_400


def test_rows_must_be_in_order_only_for_a_model_that_looks_back(table):
    content = "date,a,power\n2027-01-15 12:01,1,2\n2027-01-15 12:00,3,4\n"
    assert len(pairs(table(content, time_of_day=True))) == 2
    with pytest.raises(InputError, match=r"line 3.*oldest first"):
        pairs(table(content, lags="1m"))


def test_the_hour_that_comes_twice_in_a_table(table):
    clock = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    content = "date,a,power\n" + "".join(f"31.10.2027 {it},1,2\n" for it in clock)
    times = [record.time for record in table(content, lags="1h", timezone="Europe/Berlin")]
    assert times == [times[0] + 1800 * row for row in range(6)]


@pytest.mark.parametrize("cell", ["1_0", "1e31", "1.2.3"])
def test_what_only_python_takes_for_a_number_is_refused(table, cell):
    with pytest.raises(InputError, match="line 3"):
        pairs(table(CLEAN.replace("980", cell)))


def test_a_pipe_is_refused_rather_than_half_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="a pipe"):
        open_source(tmp_path / "pipe", target=None, task=None, limits=Limits())


def test_a_model_is_taught_from_no_file_with_a_bad_row(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN + "1,oops,3\n")
    with pytest.raises(InputError, match="line 5"):
        open_for_model(tmp_path / "t.csv", InputConfig(task="regression", target="power"), Limits())


@pytest.mark.parametrize("content", ["temp,power\n20,3\n", "temp,site\n20,north\n"])
def test_a_table_to_predict_needs_no_target_and_never_shows_it(tmp_path, content):
    (tmp_path / "t.csv").write_text(content)
    config = InputConfig(task="regression", target="power")
    source = open_for_model(tmp_path / "t.csv", config, Limits(), labelled=False)
    assert pairs(source) == [({"temp": 20}, None)]


def test_a_file_gives_the_same_events_directly_and_as_messages(table):
    settings = {"categories": "mode", "missing": -1, "fields": {"a": {"scale": 2}}, "lags": "1h"}
    rows = (
        f"2027-01-15 1{n}:00,{n},{n % 3 - 1},{'ON' if n % 2 else ''},eco,{n}\n" for n in range(6)
    )
    source = table("date,n,a,fan,mode,power\n" + "".join(rows), **settings)
    direct, sent = (Inlet(target="power", **settings) for _ in range(2))
    for record in source:
        events = direct.assembler.add(to_reading(record, NOON))
        assert sent.send("sample", to_message(record, "power", True)) == events
    assert events[0].sample.inputs == {"a": 2, "fan": 1, "mode": "eco", "power:lag_1h": 4}


IMAGES = {"cat/2.jpg": b"c2", "cat/10.JPG": b"c10", "dog/day 1/a.png": b"d"}
STRAYS = dict.fromkeys(
    ["cat/Thumbs.db", "cat/._2.jpg", "__MACOSX/cat/2.jpg", "a.txt", "b.jpg"], b""
)
SORTED = [("cat", b"c2"), ("cat", b"c10"), ("dog", b"d")]


def under(folder, files):
    return {f"{folder}{name}": content for name, content in files.items()}


def save_images(root, kind, files):
    if kind == "zip":
        with zipfile.ZipFile(root / "set.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return root / "set.zip"
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def open_images(path, **limits):
    return open_source(path, target=None, task=None, limits=Limits(**limits))


def loaded(source):
    return [(record.target, record.load_image()) for record in source]


@pytest.mark.parametrize("kind", ["zip", "folder"])
@pytest.mark.parametrize("wrapper", ["", "photos/"])
def test_image_folders_with_stray_files(tmp_path, kind, wrapper):
    source = open_images(save_images(tmp_path, kind, under(wrapper, IMAGES | STRAYS)))
    assert (loaded(source), source.count, len(source.notes)) == (SORTED, 3, 2)


@pytest.mark.parametrize(("kind", "wrapper"), [("zip", ""), ("zip", "set/"), ("folder", "")])
def test_train_and_test_folders(tmp_path, kind, wrapper):
    files = under("Train/", IMAGES) | {"test/Dog/1.jpg": b"t"}
    path = save_images(tmp_path, kind, under(wrapper, files))
    assert loaded(open_images(path)) == loaded(open_images(path / "Train")) == SORTED
    assert loaded(open_images(path).test) == [("dog", b"t")]


def test_images_to_predict_need_no_class_folders(tmp_path):
    path = save_images(tmp_path, "folder", {"1.jpg": b"a", "day 2/1.jpg": b"b"})
    config = InputConfig(task="classification", input="image")
    source = open_for_model(path, config, Limits(), labelled=False)
    assert [(it.id, it.target) for it in source] == [("1.jpg", None), ("day 2/1.jpg", None)]


def test_a_zip_from_macos_keeps_its_accents(tmp_path):
    """Its names are UTF-8 without the flag that says so, and an accent follows its letter."""
    path = save_images(tmp_path, "zip", {"cafeXX/1.jpg": b"c"})
    path.write_bytes(path.read_bytes().replace(b"XX/", "\u0301/".encode()))
    assert loaded(open_images(path)) == [("caf\u00e9", b"c")]


def test_a_class_may_be_called_train(tmp_path):
    path = save_images(tmp_path, "zip", {"train/1.jpg": b"t", "truck\\1.jpg": b"u"})
    assert loaded(open_images(path)) == [("train", b"t"), ("truck", b"u")]


def test_a_link_that_leads_in_a_circle_is_not_followed(tmp_path):
    (save_images(tmp_path, "folder", IMAGES) / "cat/again").symlink_to(tmp_path)
    assert loaded(open_images(tmp_path)) == SORTED


def test_an_oversized_entry_and_a_cut_zip_are_refused(tmp_path):
    path = save_images(tmp_path, "zip", {"a/1.jpg": bytes(10**6)})
    with pytest.raises(InputError, match=r"limits\.payload"):
        loaded(open_images(path, payload=1000))
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="Cannot read"):
        open_images(path)
