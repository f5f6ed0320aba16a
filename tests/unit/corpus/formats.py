"""One table, saved in each format by that format's usual writer."""

import io

import pandas as pd
import xlwt


def _rows(table):
    cells = table.astype(object).where(table.notna(), None)
    return [list(table), *cells.to_numpy().tolist()]


def xlsx(sheets, engine="openpyxl", **options):
    with pd.ExcelWriter(file := io.BytesIO(), engine=engine) as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, index=False, **options)
    return file.getvalue()


def _xls(table):
    book = xlwt.Workbook()
    sheet = book.add_sheet("samples")
    for number, row in enumerate(_rows(table)):
        for place, cell in enumerate(row):
            sheet.write(number, place, cell)
    book.save(file := io.BytesIO())
    return file.getvalue()


def _arff(table):
    def spelled(cell):
        return "?" if cell is None else f"'{cell}'" if isinstance(cell, str) else repr(cell)

    names, *rows = _rows(table)
    head = ["% made for a test", "@RELATION samples", *(f"@attribute '{n}' string" for n in names)]
    return "\n".join([*head, "", "@data", *(",".join(map(spelled, r)) for r in rows)]).encode()


SAVERS = {
    "csv": lambda table: table.to_csv(index=False).encode(),
    "tsv": lambda table: table.to_csv(index=False, sep="\t", decimal=",").encode("utf-16"),
    "xlsx": lambda table: xlsx({"samples": table}, startrow=2, startcol=1),
    "xls": _xls,
    "ods": lambda table: xlsx({"samples": table}, engine="odf"),
    "parquet": lambda table: table.set_axis(table.index[::-1] ** 2).to_parquet(),
    "arff": _arff,
    "jsonl": lambda table: table.to_json(orient="records", lines=True).encode(),
    "json": lambda table: table.to_json(orient="records", indent=2).encode(),
}
