"""One random table of customers, and the ways in which programs save it."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pyreadstat

CONTRACTS = {1: "Monthly", 2: "Yearly", 3: "Two years"}
INPUTS = ("income", "usage", "joined", "autopay", "contract", "area")


def create_table(seed, row_count=900):
    """Return typed rows in which every input decides the target for some customers."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": np.arange(row_count),
            "income": random.integers(-50_000, 400_000, row_count) / 100,
            "usage": random.integers(0, 1000, row_count) / 10,
            "joined": pd.Timestamp("2019-01-01") + pd.to_timedelta(random.integers(0, 1800, row_count), unit="D"),
            "autopay": random.choice(["No", "Yes"], row_count),
            "contract": random.choice(list(CONTRACTS.values()), row_count),
            "area": random.choice(["010", "021", "0755"], row_count),
        }
    )
    risks = (
        *(table["income"] > 1500, table["usage"] > 55, table["joined"] > "2021-06-01"),
        *(table["autopay"] == "No", table["contract"] == "Monthly", table["area"] != "010"),
    )
    is_lost = sum(risks) > 3
    for name in INPUTS:
        table[name] = table[name].mask(random.random(row_count) < 0.02)
    return table.assign(churn=np.where(is_lost, "lost", "kept"))


def format_columns(table, **formats):
    return table.assign(
        **{name: table[name].map(format_value, na_action="ignore") for name, format_value in formats.items()}
    )


def save_plain(table, path):
    table.to_csv(path, index=False)


def save_american(table, path):
    save_plain(
        format_columns(
            table,
            income=lambda value: f"${value:,.2f}" if value >= 0 else f"(${-value:,.2f})",
            usage="{}%".format,
            joined=lambda day: f"{day.month}/{day.day}/{day.year}",
            autopay={"Yes": "TRUE", "No": "FALSE"}.get,
        ),
        path,
    )


def save_german(table, path):
    swap_marks = str.maketrans(",.", ".,")
    format_columns(
        table,
        income=lambda value: f"{value:,.2f} €".translate(swap_marks),
        usage=lambda value: str(value).translate(swap_marks),
        joined="{:%d.%m.%Y}".format,
    ).to_csv(path, sep=";", index=False)


def save_chinese(table, path):
    format_columns(
        table,
        income="{}元".format,
        joined=lambda day: f"{day.year}年{day.month}月{day.day}日",
        autopay={"Yes": "是", "No": "否"}.get,
    ).to_csv(path, sep="\t", index=False, encoding="gbk")


def save_warehouse_export(table, path):
    """Upper case, padding, booleans as t and f, lost zeros, and NULL for a missing value."""
    rows = format_columns(
        table,
        joined="{:%Y-%m-%d %H:%M:%S}".format,
        autopay={"Yes": "t", "No": "f"}.get,
        contract=lambda name: f"{name.upper():10}",
        area=lambda code: code.lstrip("0"),
    )
    rows = rows.astype({"income": object}).fillna({"income": "NULL"})
    save_plain(rows.rename(columns=lambda name: name if name == "id" else name.upper()), path)


def save_gzip(table, path):
    path.write_bytes(gzip.compress(table.to_csv(index=False).encode()))


def save_zip(table, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("customers.csv", table.to_csv(index=False))


def save_arff(table, path):
    types = {"id": "numeric", "income": "numeric", "usage": "numeric", "joined": 'date "yyyy-MM-dd"'}
    header = "".join(f"@attribute {name} {types.get(name, 'string')}\n" for name in table)
    rows = format_columns(table, contract="'{}'".format).to_csv(index=False, header=False, na_rep="?")
    path.write_text(f"@relation customers\n{header}@data\n{rows}", "utf-8")


def encode_contracts(table):
    return table.assign(contract=table["contract"].map({name: code for code, name in CONTRACTS.items()}))


def save_spss(table, path):
    rows = encode_contracts(table).fillna({"contract": 9, "autopay": "", "area": ""})
    labels = {"contract": CONTRACTS | {9: "Refused"}}
    pyreadstat.write_sav(rows, path, variable_value_labels=labels, missing_ranges={"contract": [9]})


def save_stata(table, path):
    rows = encode_contracts(table).fillna({"autopay": "", "area": ""})
    pyreadstat.write_dta(rows, path, variable_value_labels={"contract": CONTRACTS})


def save_codes(table, path):
    """As SPSS exports `save_spss` without its labels."""
    save_plain(encode_contracts(table).fillna({"contract": 9}), path)


SAVERS = {
    "plain.csv": save_plain,
    "american.csv": save_american,
    "german.csv": save_german,
    "chinese.tsv": save_chinese,
    "warehouse.csv": save_warehouse_export,
    "codes.csv": save_codes,
    "table.csv.gz": save_gzip,
    "table.zip": save_zip,
    "table.arff": save_arff,
    "table.xlsx": lambda table, path: table.to_excel(path, index=False),
    "table.ods": lambda table, path: table.to_excel(path, index=False),
    "table.parquet": lambda table, path: table.to_parquet(path, index=False, coerce_timestamps="us"),
    "table.sav": save_spss,
    "table.dta": save_stata,
    "table.xpt": lambda table, path: pyreadstat.write_xport(
        table.fillna({"autopay": "", "area": "", "contract": ""}), path
    ),
}
# The separator and encoding of each delimited file, which a database's loader is told.
DELIMITED = {name: (",", "utf-8") for name in SAVERS if name.endswith(".csv")} | {
    "german.csv": (";", "utf-8"),
    "chinese.tsv": ("\t", "gbk"),
}
