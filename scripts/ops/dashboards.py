"""Write the Grafana dashboards: python -m scripts.ops.dashboards"""

from pathlib import Path
from string import ascii_uppercase

from grafana_foundation_sdk.builders import bargauge, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.builders import common as options
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as kinds

FOLDER = Path(__file__).parents[2] / "deploy/grafana/dashboards"
SOURCE = common.DataSourceRef(type_val="prometheus", uid="${source}")
DEVICE = '{device="$device"}'
MODEL = '{device="$device", model="$model"}'
EACH = "{{device}}/{{model}}"
NO_SENSOR = "This board has no such sensor"
REGRESSORS, CLASSIFIERS = "For regression models", "For classification models"


def rate(counter):
    return f"rate({counter}[$__rate_interval])"


def latency(share, selector=""):
    return f"histogram_quantile({share}, {rate(f'edged_model_latency_seconds_bucket{selector}')})"


def panel(builder, title, unit, queries, *, absent=None, instant=False):
    """`queries` maps each legend to its PromQL."""
    builder.title(title).unit(unit).datasource(SOURCE)
    for letter, (legend, expression) in zip(ascii_uppercase, queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(letter).expr(expression).legend_format(legend)
        builder.with_target(query.instant() if instant else query.range())
    return builder.no_value(absent) if absent else builder


def graph(title, unit, queries, absent=None):
    legend = options.VizLegendOptions().show_legend(True)
    built = panel(timeseries.Panel(), title, unit, queries, absent=absent)
    return built.legend(legend).span(8).height(8)


def latest(builder, *colours):
    """`colours` are a colour, then pairs of a value and the colour that starts there."""
    first, *rest = colours or ("text",)
    steps = [kinds.Threshold(color=first), *(kinds.Threshold(*step) for step in rest)]
    thresholds = dashboard.ThresholdsConfig().mode(kinds.ThresholdsMode.ABSOLUTE).steps(steps)
    last = options.ReduceDataOptions().calcs(["lastNotNull"])
    return builder.thresholds(thresholds).reduce_options(last)


def number(title, unit, expression, *colours, absent=None):
    built = panel(stat.Panel(), title, unit, {title: expression}, absent=absent, instant=True)
    return latest(built, *colours).span(4).height(4)


def bars(title, unit, queries, *colours, absent=None):
    built = panel(bargauge.Panel(), title, unit, queries, absent=absent, instant=True)
    return latest(built, *colours).orientation(common.VizOrientation.HORIZONTAL).span(8).height(8)


def choice(label, selector):
    query = f"label_values({selector}, {label})"
    return (
        dashboard.QueryVariable(label)
        .datasource(SOURCE)
        .query(query)
        .refresh(kinds.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(kinds.VariableSort.ALPHABETICAL_ASC)
    )


def board(name, choices, panels):
    others = dashboard.DashboardLink("edged").type(kinds.DashboardLinkType.DASHBOARDS)
    built = (
        dashboard.Dashboard(f"edged: {name}")
        .uid(f"edged-{name}")
        .tags(["edged"])
        .refresh("30s")
        .time("now-6h", "now")
        .tooltip(kinds.DashboardCursorSync.CROSSHAIR)
        .link(others.placement(None).tags(["edged"]).include_vars(True).keep_time(True))
        .variables([dashboard.DatasourceVariable("source").type("prometheus"), *choices])
    )
    for serial, each in enumerate(panels, 1):
        built.with_panel(each.id(serial))
    return JSONEncoder(sort_keys=True, indent=1).encode(built.build()) + "\n"


def device_panels():
    def of(key):
        return f"edged_{key}{DEVICE}"

    def sensor(title, unit, key):
        return graph(title, unit, {title: of(key)}, NO_SENSOR)

    healthy, share = f"min({of('model_healthy')})", f"min({of('model_training_share')})"
    heat = ("green", (70, "orange"), (80, "red"))
    return [
        number("Healthy", "bool_yes_no", healthy, "red", (1, "green")),
        number("Uptime", "dtdurations", of("uptime_seconds")),
        number("Temperature", "celsius", of("temperature_celsius"), *heat, absent="No sensor"),
        number("Resident memory", "bytes", of("rss_bytes")),
        number("Free disk", "bytes", of("disk_free_bytes"), "red", (1e9, "green")),
        number("Training allowed", "percentunit", share, "orange", (1, "green")),
        graph(
            "CPU",
            "percent",
            {"board, of all cores": of("cpu_percent"), "edged, of one": of("process_cpu_percent")},
        ),
        graph(
            "Memory", "bytes", {"edged": of("rss_bytes"), "available": of("memory_available_bytes")}
        ),
        sensor("Chip temperature", "celsius", "temperature_celsius"),
        graph(
            "Throttling",
            "bool_yes_no",
            {"throttled": of("throttled"), "weak supply": of("undervoltage")},
            NO_SENSOR,
        ),
        sensor("CPU clock", "hertz", "cpu_hertz"),
        graph(
            "Governor: 1 slows training, 2 pauses it",
            "none",
            {"{{cause}}": f"max by (cause) ({of('model_governor')})"},
        ),
        graph("Free disk", "bytes", {"free": of("disk_free_bytes")}),
        graph(
            "Written in the last day",
            "bytes",
            {"edged": f"increase({of('written_bytes_total')}[1d])"},
        ),
        graph("Messages", "mps", {"{{model}}": rate(of("model_received_total"))}),
        sensor("GPU load", "percent", "gpu_percent"),
        sensor("Power", "watt", "power_watts"),
    ]


def model_panels():
    def of(key):
        return f"edged_model_{key}{MODEL}"

    def rates(**counters):
        return {legend: rate(of(f"{key}_total")) for legend, key in counters.items()}

    baseline = "same as last time"
    return [
        number("Healthy", "bool_yes_no", of("healthy"), "red", (1, "green")),
        number("Learned", "short", of("learned")),
        number("Awaiting a label", "short", of("pending")),
        number("Prototypes", "short", of("prototypes"), absent=REGRESSORS),
        number("Replay buffer", "short", of("buffer_samples"), absent=CLASSIFIERS),
        number("Checkpoint age", "dtdurations", of("checkpoint_age_seconds")),
        graph(
            "Mean absolute error",
            "short",
            {"model": of("mae"), baseline: of("baseline_mae")},
            REGRESSORS,
        ),
        graph("Inside the 90% interval", "percentunit", {"coverage": of("coverage")}, REGRESSORS),
        graph("Evidence of drift", "percentunit", {"drift": of("drift")}, REGRESSORS),
        graph(
            "Accuracy",
            "percentunit",
            {"model": of("accuracy"), baseline: of("baseline_accuracy")},
            CLASSIFIERS,
        ),
        bars(
            "Weakest classes",
            "percentunit",
            {"{{class}}": f"sort(bottomk(10, {of('class_accuracy')}))"},
            *("red", (0.5, "orange"), (0.8, "green")),
            absent=CLASSIFIERS,
        )
        .min(0)
        .max(1),
        graph("Latency", "s", {"median": latency(0.5, MODEL), "99%": latency(0.99, MODEL)}),
        graph(
            "Throughput",
            "cps",
            rates(messages="received", predictions="predicted")
            | {"learned": of("learned_per_second")},
        ),
        graph(
            "Refused and dropped",
            "cps",
            rates(refused="errors", shed="shed", repeats="repeats", recoveries="recoveries"),
        ),
        graph("Queue", "short", {"waiting": of("queue")}),
        graph(
            "Time spent training",
            "percentunit",
            rates(spent="training_seconds") | {"allowed when idle": of("training_share")},
        ),
        graph(
            "Stored",
            "bytes",
            {"checkpoint": of("checkpoint_bytes"), "journal": of("journal_bytes")},
        ),
    ]


def fleet_panels():
    def alarm(title, expression):
        return number(title, "short", expression, "green", (1, "red"))

    def devices(title, unit, key):
        return graph(title, unit, {"{{device}}": f"edged_{key}"})

    return [
        number("Devices", "short", "count(edged_info)"),
        alarm("Unreachable", 'sum(1 - up{job="edged"})'),
        number("Models", "short", "count(edged_model_info)"),
        alarm("Unhealthy models", "sum(1 - edged_model_healthy)"),
        alarm("Alerts", 'count(ALERTS{alertname=~"Edged.*", alertstate="firing"}) or vector(0)'),
        number("Predictions", "cps", f"sum({rate('edged_model_predicted_total')})"),
        bars(
            "Error as a share of the baseline's",
            "percentunit",
            {EACH: "sort_desc(topk(10, edged_model_mae / (edged_model_baseline_mae > 0)))"},
            *("green", (1, "red")),
            absent=REGRESSORS,
        ).min(0),
        graph("Accuracy", "percentunit", {EACH: "edged_model_accuracy"}, CLASSIFIERS),
        graph("Latency, 99th percentile", "s", {EACH: latency(0.99)}),
        graph("Messages", "mps", {EACH: rate("edged_model_received_total")}),
        graph("Refusals", "cps", {EACH: rate("edged_model_errors_total")}),
        devices("Temperature", "celsius", "temperature_celsius"),
        devices("Available memory", "bytes", "memory_available_bytes"),
        devices("Free disk", "bytes", "disk_free_bytes"),
        bars("Versions", "short", {"{{version}}": "count by (version) (edged_info)"}, "blue"),
    ]


def dashboards():
    """The JSON of each, by name."""
    device, model = choice("device", "edged_info"), choice("model", f"edged_model_info{DEVICE}")
    return {
        "device": board("device", [device], device_panels()),
        "model": board("model", [device, model], model_panels()),
        "fleet": board("fleet", [], fleet_panels()),
    }


if __name__ == "__main__":
    for name, text in dashboards().items():
        (FOLDER / f"{name}.json").write_text(text)
