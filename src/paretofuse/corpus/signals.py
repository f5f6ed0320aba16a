"""Reading a recording's channels from EDF, BDF or a table with a column a channel."""

from typing import IO

from paretofuse.corpus.channels import Channel
from paretofuse.corpus.edf import is_edf, read_edf
from paretofuse.corpus.segments import parsed, span_of
from paretofuse.corpus.signal_tables import read_signal_table


def clip_channels(file: IO[bytes], sample_rate: float | None) -> dict[str, Channel]:
    """The channels of a whole file or of a segment, whose times count from the first sample."""
    channels = parsed(file, read_channels, sample_rate)
    if not (span := span_of(file)):
        return channels
    span.expect_within(max((len(each.values) / each.rate for each in channels.values()), default=0))
    return {
        name: each._replace(values=each.values[span.at(each.rate)])
        for name, each in channels.items()
    }


def read_channels(data: bytes, sample_rate: float | None) -> dict[str, Channel]:
    """By column key. A table must state its times or rate, or be given one; EDF knows its own."""
    return read_edf(data) if is_edf(data) else read_signal_table(data, sample_rate)
