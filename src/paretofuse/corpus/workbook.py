"""The sheets of an xlsx, xls or ods file as comma-separated text.

calamine lays a sheet out in full before its size can be asked, and aborts the process if memory
runs out. It therefore runs in a process of its own, with a cap on its memory.
"""

import csv
import io
import json
import re
import subprocess
import sys
import zipfile
from contextlib import suppress
from datetime import timedelta
from typing import Any

from paretofuse.corpus.limits import WORKBOOK_CELLS, WORKBOOK_MEGABYTES
from paretofuse.errors import ContentError

MEMORY_BYTES = 3 << 30
UNREADABLE = "it is damaged, too large, locked by a password, or no workbook. Save it as CSV."


def read_workbook(data: bytes) -> dict[str, str]:
    """Return the visible sheets by name, as CSV text whose line numbers are the sheet's rows."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as archive:
        WORKBOOK_MEGABYTES.check(sum(part.file_size for part in archive.infolist()) / 1e6)
    child = subprocess.run([sys.executable, "-P", "-m", __name__], input=data, capture_output=True)
    if child.returncode:
        if re.search(rb"(?i)memory|cell limit", child.stderr):
            WORKBOOK_CELLS.check(float("inf"))
        raise ContentError(UNREADABLE)
    if isinstance(answer := json.loads(child.stdout), str):
        raise ContentError(answer)
    return answer


def _sheets(data: bytes) -> dict[str, str]:
    import python_calamine as calamine

    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    shown = calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible
    texts, n_cells = {}, 0
    for name in (each.name for each in book.sheets_metadata if (each.typ, each.visible) == shown):
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.start is None:
            continue
        WORKBOOK_CELLS.check(n_cells := n_cells + sheet.height * sheet.width)
        text = io.StringIO()
        text.write("\n" * sheet.start[0])
        rows = sheet.to_python(preserve_errors=True)
        csv.writer(text, lineterminator="\n").writerows(map(_as_typed, row) for row in rows)
        texts[name] = text.getvalue()
    return texts


def _as_typed(cell: Any) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):  # a workbook has no whole numbers: it keeps 3 as 3.0
        return repr(cell).removesuffix(".0")
    return " ".join(str(getattr(cell, "value", cell)).splitlines())  # an error has a value: #N/A


def _cap_memory() -> None:
    if sys.platform == "linux":
        import resource

        inherited, hard = resource.getrlimit(resource.RLIMIT_AS)
        if not 0 <= inherited < MEMORY_BYTES:
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


if __name__ == "__main__":
    _cap_memory()
    try:
        print(json.dumps(_sheets(sys.stdin.buffer.read())))
    except ContentError as refusal:
        print(json.dumps(str(refusal)))
