"""One small table, saved in many ways."""

import json

CLEAN = "temp,flow,power\n20.5,1200,3.25\n-1.25,980,4\n0,1010.5,5.5\n"
ROWS = [
    ({"temp": 20.5, "flow": 1200}, 3.25),
    ({"temp": -1.25, "flow": 980}, 4),
    ({"temp": 0, "flow": 1010.5}, 5.5),
]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def with_column(name, *cells):
    lines = zip((name, *cells), CLEAN.splitlines(), strict=True)
    return "".join(f"{cell},{line}\n" for cell, line in lines)


SAVED = {
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", "   "),
    "semicolon and tab": CLEAN.replace(",", ";\t"),
    "comma and tab": CLEAN.replace(",", ",\t"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200").replace("1010", "1.010"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "empty columns": GERMAN.replace("\n", ";;\n"),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "titles": "Boiler log, January\nSite:,North,\n\n" + CLEAN,
    "starts in column C": ",," + CLEAN.replace("\n", "\n,,"),
    "export details": "Site,North\nInterval,10\n" + CLEAN,
    "a title as wide as the table": "Boiler log,North,January\n\n" + CLEAN,
    "groups above the names": "Inputs,Inputs,Output\n" + CLEAN,
    "data logger": "TOA5,mast,CR1000,4711,log\n"
    + CLEAN.replace("power\n", "power\nC,l/h,kW\nAvg,Avg,Smp\n"),
    "a blank line after each": CLEAN.replace("power\n", "power\nC,l/h,kW\n").replace(
        "\n", "\r\r\n"
    ),
    "statistics": with_column("site", "a", "b", "c") + "\nMin,-1.25,980,3.25\nMax,20.5,1200,5.5\n",
    "units with no space": CLEAN.replace("3.25", "3.25kW").replace("5.5", "5.5kW"),
    "numbers kept as text": CLEAN.replace("980", '="980"').replace("20.5", "\u200b20.5"),
    "full-width digits": CLEAN.replace("-1.25", "\uff0d\uff11\uff0e\uff12\uff15"),
    "compact dates": with_column("logged", *["20270115"] * 3),
    "sep line": "sep=;\n" + GERMAN,
    "comments": "# exported today\n# " + CLEAN,
    "units": CLEAN.replace("power\n", "power\n°C,l/h,kW\n"),
    "total": with_column("site", "a", "b", "c")
    + "Total,19.25,3190.5,12.75\nChecked by day shift\n",
    "joined files": CLEAN.replace("0,1010", "temp,flow,power\n0,1010"),
    "units in cells": CLEAN.replace("20.5", "20.5 °C").replace("-1.25", "\u22121.25 °C"),
    "pandas index": with_column("", "0", "1", "2"),
    "R row names": with_column("", '"1"', '"2"', '"3"')[1:],
    "id": with_column("Batch ID", "17", "4", "9"),
    "dates": with_column("logged", *["15/01/2027 12:00"] * 3),
    "spreadsheet dates": with_column("Day", *["46402.5"] * 3),
    "epoch": with_column("Timestamp [ms]", *["1800014400000"] * 3),
    "remarks": CLEAN.replace("\n", ",ok\n").replace("power,ok", "power,Notes"),
    "JSON Lines": "".join(json.dumps(values | {"power": y}) + "\n" for values, y in ROWS),
}
