"""A Parquet file as comma-separated text."""

import io

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from paretofuse.corpus.limits import TABLE_CELLS, TABLE_COLUMNS, TABLE_MEGABYTES, Limit
from paretofuse.errors import ContentError


def read_parquet(data: bytes, row_limit: Limit) -> str:
    """Convert a Parquet file to CSV text."""
    try:
        table = _load(data, row_limit)
        plain = pa.table([*map(_as_typed, table.columns)], table.column_names)
        pyarrow.csv.write_csv(plain, text := io.BytesIO())
        return text.getvalue().decode()
    except (pa.ArrowException, OSError, UnicodeDecodeError):
        raise ContentError("it is not a sound Parquet table. Copy or save it again.") from None


def _load(data: bytes, row_limit: Limit) -> pa.Table:
    """Read the table, checking each size first, since a few bytes can encode billions of cells."""
    about = pq.read_metadata(pa.BufferReader(data))
    row_limit.check(about.num_rows)
    TABLE_COLUMNS.check(about.num_columns)
    TABLE_CELLS.check(about.num_rows * about.num_columns)
    groups = map(about.row_group, range(about.num_row_groups))
    TABLE_MEGABYTES.check(sum(group.total_byte_size for group in groups) / 1e6)
    schema = about.schema.to_arrow_schema()
    for field in schema:
        if pa.types.is_nested(field.type):
            raise ContentError(f"its column {field.name} holds lists. Save it with a value a cell.")
    named = [name for name in schema.names if not name.startswith("__index_level_")]  # by pandas
    table = pq.ParquetFile(pa.BufferReader(data), read_dictionary=named).read(named)
    TABLE_MEGABYTES.check(sum(map(_text_bytes, table.columns)) / 1e6)
    return table


def _text_bytes(column: pa.ChunkedArray) -> int:
    """Return the size that a dictionary-encoded column has once it is written out."""
    if not pa.types.is_dictionary(column.type):
        return 0
    lengths = (pc.binary_length(part.dictionary).take(part.indices) for part in column.chunks)
    return sum(pc.sum(each, min_count=0).as_py() for each in lengths)


def _as_typed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_duration(column.type):  # as audformat keeps `start` and `end`
        return pc.divide(column.cast(pa.duration("ns")).cast(pa.int64()).cast("f8", False), 1e9)
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if not pa.types.is_floating(column.type):
        return column
    column = column.cast("f4") if pa.types.is_float16(column.type) else column
    column = pc.if_else(pc.is_nan(column), None, column)
    try:  # pandas turns whole numbers into floats if one is missing
        return column.cast(pa.int64())
    except pa.ArrowInvalid:
        return column
