"""One small table, in the forms in which people save it."""

import gzip

HEADER = ["run", "pt (GeV)", "name", "good"]
ROWS = [
    ["7", "1.5", "mu", "true"],
    ["8", "-22.25", "e", "false"],
    ["9", "", "tau", "true"],
    ["10", "3e2", "mu", "true"],
]
TABLE = {
    "run": [7, 8, 9, 10],
    "pt (GeV)": [1.5, -22.25, None, 300.0],
    "name": ["mu", "e", "tau", "mu"],
    "good": [True, False, True, True],
}


def save(separator=",", cell=str, header=HEADER, end="\n"):
    return "".join(separator.join(map(cell, row)) + end for row in [header, *ROWS] if row)


def comma(text):
    return text.replace(".", ",")


FORMS = {
    "plain": save(),
    "semicolons": save(";"),
    "tabs": save("\t"),
    "bars": save("|"),
    "aligned": save(" ", lambda text: (f'"{text}"' if " " in text else text or "NA").rjust(12)),
    "decimal commas": save(";", comma),
    "decimal commas and tabs": save("\t", comma),
    "quoted decimal commas": save(",", lambda text: f'"{comma(text)}"'),
    "quotes": save(",", lambda text: f'"{text}"'),
    "byte order mark": "\ufeff" + save(),
    "mark before a quote": "\ufeff" + save(",", lambda text: f'"{text}"'),
    "CR LF": save(end="\r\n"),
    "CR": save(end="\r"),
    "CR CR LF": save(end="\r\r\n"),
    "no last line end": save()[:-1],
    "blank lines": "\n \n" + save(end="\n\n") + "\t\n",
    "empty rows": save() + ",,,\n,,,\n",
    "comments": "# made by a script, v2\n" + save(end="\n# a remark, with 'a \" quote\n"),
    "title": "Muons of 2011, run A\n" + save(),
    "title and blank": "Muons\nExported: 2024-01-05\n\n" + save(),
    "padded title": "Muons;;;\n;;;\n" + save(";"),
    "commented header": "# " + save(),
    "spaces": save(" , "),
    "spaces around quotes": save(", ", lambda text: f'"{text}" '),
    "trailing separators": save(end=",\n"),
    "Excel's hint": "sep=;\n" + save(";"),
    "NA": save(",", lambda text: text or "NA"),
    "#N/A": save(",", lambda text: text or "#N/A"),
    "capitals": save().replace("true", "TRUE").replace("false", "False"),
    "plus and minus signs": save().replace("1.5", "+1.5").replace("-", "\u2212"),
    "Fortran": save().replace("3e2", "0.3D+03"),
    "UTF-16": save("\t", end="\r\n").encode("utf-16"),
    "gzip": gzip.compress(save().encode()),
}
