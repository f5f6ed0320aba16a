import pytest

from paretofuse.corpus.annotations import read_annotations
from paretofuse.errors import ContentError

ELAN = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT><HEADER><MEDIA_DESCRIPTOR TIME_ORIGIN="500"/></HEADER>
<TIME_ORDER>
  <TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="1000"/><TIME_SLOT TIME_SLOT_ID="t2"/>
  <TIME_SLOT TIME_SLOT_ID="t3" TIME_VALUE="3000"/>
</TIME_ORDER>
<TIER TIER_ID="laugh">
  <ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t2">
    <ANNOTATION_VALUE/></ALIGNABLE_ANNOTATION></ANNOTATION>
  <ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a2" TIME_SLOT_REF1="t2" TIME_SLOT_REF2="t3">
    <ANNOTATION_VALUE>giggle</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>
</TIER>
<TIER TIER_ID="mood" PARENT_REF="laugh">
  <ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a3" ANNOTATION_REF="a2">
    <ANNOTATION_VALUE>shy</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>
</TIER></ANNOTATION_DOCUMENT>"""


@pytest.mark.parametrize(
    "text",
    [
        "start,end,label\n61,62.25,cough\n1.5,2,laugh\n",
        "Session 3\n\nLabel;Onset (s);Offset (s)\r\nlaugh;1,5;2\r\n;;\r\ncough;61;62,25\r\n",
        "onset\tduration\ttrial_type\n1.5\t0.5\tlaugh\n61\t1.25\tcough\n",
        "start_ms,end_ms,event\n1500,2000,laugh\n61000,62250,cough\n",
        "Begin Time - hh:mm:ss.ms,End Time - hh:mm:ss.ms,Annotation\n"
        "00:00:01.500,00:00:02.000,laugh\n1:01,1:02.25,cough\n",
        "Selection\tBegin Time (s)\tEnd Time (s)\tSpecies\tAnnotation\n"
        "1\t1.5\t2\tlaugh\t\n2\t61\t62.25\tcough\tfaint\n",
        "Begin Time (s),End Time (s),Begin File,File Offset (s),Annotation\n"
        "1.5,2,a.wav,1.5,laugh\n361,362.25,b.wav,61,cough\n",
        "filename\tonset\toffset\tevent_label\na\t1.5\t2\tlaugh\nb\t\t\t\nc\nd\t61\t62.25\tcough\n",
        "onset\tduration\ttrial_type\n1.5\t0.5\tlaugh\nn/a\tn/a\tn/a\n61\t1.25\tcough\n",
        '{"offset": 1.5, "duration": 0.5, "label": "laugh"}\n'
        '{"label": "cough", "offset": 61, "duration": 1.25}\n',
        "1.500000\t2.000000\tlaugh\n\\\t100.0\t4000.0\n61.000000\t62.250000\tcough\n",
        "\ufeff1,500000\t2,000000\tlaugh\r\n\r\n61,000000\t62,250000\tcough",
    ],
    ids=[
        "csv",
        "spreadsheet",
        "duration",
        "ms",
        "clock",
        "raven",
        "raven over files",
        "dcase",
        "bids",
        "json",
        "audacity",
        "audacity in german",
    ],
)
def test_every_format_gives_the_same_annotations(text):
    found = [each[:3] for each in read_annotations(text.encode())]
    assert found == [(1.5, 2, "laugh"), (61, 62.25, "cough")]


def test_audacitys_labels_are_free_text():
    assert read_annotations(b'1\t2\t"ha, ha, ha, he\n3\t3\n') == [
        (1, 2, '"ha, ha, ha, he', "", ""),
        (3, 3, "", "", ""),
    ]


def test_elans_tiers_references_unaligned_slots_and_media_offset():
    assert [each[:4] for each in read_annotations(ELAN.encode())] == [
        (1.5, 2.5, "laugh", "laugh"),
        (2.5, 3.5, "giggle", "laugh"),
        (2.5, 3.5, "shy", "mood"),
    ]


@pytest.mark.parametrize("data", [b"", b"\r\n", b"start,end,label\n", b"<ANNOTATION_DOCUMENT/>"])
def test_a_recording_may_have_no_events(data):
    assert read_annotations(data) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,end,label\n1,2,a\n5,4,b\n", "line 3 lacks a time, or ends before it starts"),
        ("start,end,label\n1,,a\n", "line 2 lacks a time"),
        ("start,end,label\n1,soon,a\n", "line 2, column end: 'soon' is not a number"),
        ("1\t2\ta\n3 4 b\n", "line 2 is not a start, an end and a label"),
        ("1 2 a\n3\t4\tb\n", "line 1 is not a start, an end and a label"),
        ("n/a\t2\ta\n3\t4\tb\n", "line 1 lacks a time"),
        ("start,end,label\n,,laugh\n", "line 2 lacks a time"),
        ("start_frame,end_frame,label\n1,2,a\n", "start_frame counts frames"),
        ("begin time,end time,begin file\n1,2,a\n9,10,b\n", "with the measurement File Offset"),
        ("begin,end,begin file,end file\n1,9,a,b\n", "line 2 runs on into another file"),
        ("1,2,laugh\n", "table with the header start,end,label"),
        (ELAN[:400], "not a sound ELAN file"),
        (ELAN.replace('REF="a2"', 'REF="a3"'), "not a sound ELAN file"),
        ("<html/>", "not a sound ELAN file"),
    ],
    ids=range(14),
)
def test_a_faulty_file_is_explained(text, message):
    with pytest.raises(ContentError, match=message):
        read_annotations(text.encode())
