"""`init` on folders as people have them."""

import os
import shlex
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paretofuse.corpus.manifest import read_manifest
from paretofuse.discovery.patterns import from_pattern
from paretofuse.discovery.project import _write_all
from paretofuse.errors import InputError, StorageError
from tests.support import say, sound_file, tone, write

PEOPLE, MOODS = ("ann", "bob", "cy"), ("glad", "low")
PATTERN = "--pattern", "{speaker}-{take}-{label}"
NAMES = [f"{who}-{take}-{mood}" for who, take, mood in product(PEOPLE, "12", MOODS)]


def refusal(*options):
    before = sorted(Path().iterdir())
    with pytest.raises(InputError) as caught:
        say("init", "corpus", *options)
    assert sorted(Path().iterdir()) == before
    return str(caught.value)


def offered(message):
    """The options of each command that a message offers."""
    lines = [line for line in message.splitlines() if line.startswith("  paretofuse init")]
    return [shlex.split(line)[3:] for line in lines]


def test_savee_is_paired_across_its_folders(make, init):
    takes = list(product(("DC", "JE", "KL"), ("a", "sa", "su"), (1, 12)))
    make(f"AudioData/{who}/{code}{n:02}.wav" for who, code, n in takes[1:])
    make(f"AudioVisualClip/{who}/{code}{n}.avi" for who, code, n in takes[:-1])
    make(["AudioData/Info.txt", "ALL/JE_sa01.wav"])
    said, document, rows = init()
    assert len(rows) == len(takes)
    assert rows.loc["JE_su01"].tolist() == [
        *("corpus/AudioData/JE/su01.wav", "corpus/AudioVisualClip/JE/su1.avi", "JE", "surprise")
    ]
    assert rows.emotion["KL_sa12"] == "sadness"
    assert rows.file["DC_a01"] == "corpus/AudioVisualClip/DC/a1.avi"
    assert "No sound file matches AudioVisualClip/DC/a1.avi." in said
    assert "No video file matches AudioData/KL/su12.wav." in said
    assert "second copy or format of a clip: AudioData/JE/sa01.wav." in said
    assert document["modalities"]["frames"] == {"extractor": "frames", "column": "video"}


@pytest.mark.parametrize(
    ("names", "name", "fields"),
    [
        ("{DC,JE,JK}_{su,f}07", "JK_su07", ["JK", "surprise"]),
        ("wav/{03,08,16}a01{W,F}a", "08a01Fa", ["08", "happiness", "female", "a01"]),
        ("{1001,1002,1091}_IEO_{FEA,NEU}_XX", "1091_IEO_FEA_XX", ["1091", "fear", "IEO"]),
        (
            "03-01-{02,08}-01-02-01-{01,02,23}",
            "01-02-01-02-01-23",
            ["23", "calm", "male", "speech"],
        ),
    ],
)
def test_known_names_become_speakers_and_words(make, init, names, name, fields):
    pieces = [piece.split(",") for piece in names.replace("}", "{").split("{")]
    make("".join(parts) + ".WAV" for parts in product(*pieces))
    _, document, rows = init()
    assert len(rows) == 6
    assert rows.loc[name].tolist()[1:] == fields
    assert (document["corpus"]["label"], document["corpus"]["group"]) == ("emotion", "speaker")


def test_the_three_files_of_a_ravdess_take_are_one_sample(make, init):
    takes = [f"0{c}-0{e}-01-01-01-0{a}" for c, e, a in product("12", "34", "123")]
    make(
        f"{folder}/{t}.{suffix}".replace("/", f"/0{n}-")
        for t in takes
        for n, folder, suffix in [(1, "Video", "mp4"), (2, "Video", "mp4"), (3, "Audio", "wav")]
    )
    said, document, rows = init()
    assert rows.index.tolist() == takes
    assert rows.video.tolist() == [f"corpus/Video/01-{take}.mp4" for take in takes]
    assert "Speech and song are both in" in said
    assert document["corpus"]["covariates"] == ["sex", "channel"]


def test_litter_is_ignored_and_strays_are_listed(make, init):
    make(f"day/{name}.wav" for name in NAMES)
    make(["day/._ann-9-low.wav", ".trash/ann-8-low.wav", "__MACOSX/ann-7-low.wav", "intro.wav"])
    make(["day/ann-6-low.amr", "day/ann-1-low.TextGrid"])
    Path("corpus/day/loop").symlink_to(Path("corpus").absolute())
    said, _, rows = init(*PATTERN)
    assert rows.index.tolist() == NAMES
    assert "{speaker}-{take}-{label}: intro.wav." in said
    assert "unknown extension: day/ann-6-low.amr." in said


def test_namesakes_in_two_sessions_are_two_samples_and_two_formats_are_one(make, init):
    kinds = "wav", "mp3", "mp4"
    make(f"{day}/{kind}/{n}.{kind}" for day, kind, n in product(("mon", "tue"), kinds, NAMES))
    _, _, rows = init(*PATTERN)
    assert len(rows) == 2 * len(NAMES)
    assert rows.file.tolist() == [path.replace("mp4", "wav") for path in rows.video]


def test_markers_beside_videos_are_a_modality_and_transcripts_are_not(make, init):
    make(
        f"{folder}/{n}.{end}"
        for n in NAMES
        for folder, end in [("v", "mp4"), ("m", "csv"), ("v", "txt")]
    )
    said, document, rows = init(*PATTERN)
    assert rows.markers.tolist() == [f"corpus/m/{name}.csv" for name in NAMES]
    assert list(document["modalities"]) == ["audio", "frames", "markers"]
    assert "such as ecg or eda: v/ann-1-glad.txt" in said


def test_only_the_tracks_that_videos_have_become_modalities(make, init):
    make((f"{name}.mp4" for name in NAMES), sound_file(tone(), container="mp4", codec="aac"))
    assert list(init(*PATTERN)[1]["modalities"]) == ["compare", "emobase", "egemaps"]


def test_a_restricted_extractor_is_named_and_can_be_avoided(make, init):
    make(f"{name}.wav" for name in NAMES)
    assert "--commercial" in say("init", "corpus", *PATTERN, "--name", "research")
    said, document, _ = init(*PATTERN, "--commercial")
    assert document["modalities"] == {"audio": {"extractor": "acoustic"}}
    assert "licence" not in said


@pytest.mark.parametrize("layout", ["{who}/{mood}", "audio/{mood}/{who}"])
def test_folders_named_as_speakers_need_no_pattern(make, init, layout):
    make(f"{layout.format(who=f'Actor_{n}', mood=m)}/1.wav" for n, m in product("123", MOODS))
    _, _, rows = init()
    assert sorted(zip(rows.speaker, rows.label, strict=True)) == list(
        product(("Actor_1", "Actor_2", "Actor_3"), MOODS)
    )


def test_a_score_without_speakers_has_to_be_asked_for(make, init):
    make(f"{mood}/{who}_{take}.wav" for mood, who, take in product(MOODS, PEOPLE, "12"))
    without, by_name = offered(refusal())
    assert by_name == ["--pattern", "{label}/{speaker}_{part3}"]
    said, document, rows = init(*without)
    assert document["corpus"]["group"] == "none"
    assert rows.label.value_counts().to_dict() == {"glad": 6, "low": 6}
    assert "higher than on anybody new" in said


def test_unknown_names_get_a_command_that_works(make, init):
    make(f"{name}.wav" for name in NAMES)
    message = refusal()
    assert "ann-1-glad.wav" in message
    (options,) = offered(message)
    _, _, rows = init(*options)
    assert (set(rows.speaker), set(rows.label)) == (set(PEOPLE), set(MOODS))


def tess(make, people=("OAF", "YAF"), folder="{who}_{mood}/"):
    """Named as in the Toronto corpus, in which one file's speaker lacks a letter."""
    moods = {"angry": "angry", "sad": "Sad", "ps": "pleasant_surprise", "fear": "Fear"}
    names = [
        f"{folder.format(who=who, mood=moods[mood])}{who}_{word}_{mood}.wav"
        for who, mood, word in product(people, moods, ("back", "bar", "base"))
    ]
    stray = names[0].replace("OAF_back", "OA_back")
    make([stray, *names[1:]])
    return stray


def test_the_label_is_not_offered_as_a_part_of_the_speaker(make):
    stray = tess(make)
    message = refusal()
    assert "{speaker} 2 different: OAF, YAF" in " ".join(message.split())
    assert f"'OA' is only in {stray}" in message
    assert "too few groups in speaker: 2" in refusal(*offered(message)[0])


def test_the_offered_pattern_gives_a_misspelt_file_to_its_speaker(make, init):
    tess(make, ("OAF", "YAF", "MAF"))
    _, _, rows = init(*offered(refusal())[0])
    assert rows.speaker.value_counts().to_dict() == {"MAF": 12, "OAF": 12, "YAF": 12}


@pytest.mark.parametrize(
    ("folder", "pattern", "cause"),
    [
        ("{who}_{mood}/", "{speaker}/*_{label}", "names hold the label, so OAF_"),
        ("{mood}-{who}/", "{speaker}/*_{label}", "there are 2 speakers: OAF, YAF"),
        ("", "{speaker}_{word}_{label}", "OA_back_angry.wav, and looks like a slip for 'OAF'"),
    ],
)
def test_one_person_under_several_names_is_refused(make, init, folder, pattern, cause):
    tess(make, folder=folder)
    message = refusal("--pattern", pattern)
    assert cause in message
    assert init(*offered(message)[0])[1]["corpus"]["group"] == "speaker"


def test_the_speakers_are_checked_under_any_name_for_their_field(make, init):
    tess(make)
    message = refusal("--pattern", "{who}_{word}_{label}", "--group", "who")
    assert "looks like a slip" in message
    assert init(*offered(message)[0])[2].speaker.nunique() == 3


def test_numbered_people_are_different_people(make, init):
    people = [f"{label}_{n}" for label, n in product(("control", "patient"), (10, 11, 100))]
    make(f"{who}/{who[:7]}-{n}.wav" for who in people for n in range(1 if "100" in who else 6))
    assert init("--pattern", "{speaker}/{label}-*")[2].speaker.nunique() == 6


def signal_table(*channels):
    time = np.arange(400) / 200
    return pd.DataFrame({"time": time, **dict.fromkeys(channels, np.sin(time))}).to_csv(index=False)


def test_tables_of_signals_are_recordings(make, init):
    make((f"body/{name}.csv" for name in NAMES), signal_table("ECG", "EDA"))
    assert "12 signal" in say("init", "corpus", *PATTERN, "--name", "alone")
    make(f"face/{name}.csv" for name in NAMES)
    _, document, rows = init(*PATTERN)
    assert list(document["modalities"]) == ["ecg", "eda", "markers"]
    assert rows.file.tolist() == [f"corpus/body/{name}.csv" for name in NAMES]


def test_tables_that_no_extractor_knows_are_refused_with_the_cause(make):
    make((f"{name}.csv" for name in NAMES), signal_table("left", "right"))
    assert "none of its channels (left, right) is named as" in refusal(*PATTERN)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{speaker}_{label}", "No name fits"),
        ("{speaker-{label}", "name each part"),
        ("{id}-{speaker}-{label}", "needs the name id"),
        ("{take}-{speaker}-{label}", "too few groups in speaker: 2"),
        ("{speaker}-{take}-{mood}", "--label mood"),
    ],
)
def test_a_wrong_pattern_is_explained_and_writes_nothing(make, pattern, cause):
    make(f"{name}.wav" for name in NAMES)
    assert cause in refusal("--pattern", pattern)


@pytest.mark.parametrize(
    ("pattern", "stem", "fields"),
    [
        ("{speaker:2}{text:3}{label:1}*.wav", "wav/03a01Fa", ["03", "a01", "F"]),
        ("{speaker}\\{label}{take}", "x/DC/sa01", ["DC", "sa", "01"]),
        ("*_{label}", "a_b_c", ["c"]),
        ("Subject{speaker}_{label}", "subject07_Ärger".replace("Ä", "A\u0308"), ["07", "Ärger"]),
        ("{speaker}_{label}", "mary_ann_glad", None),
        ("{speaker}/{speaker}_{label}", "ann/bob_glad", None),
    ],
)
def test_a_name_splits_in_one_way_or_not_at_all(pattern, stem, fields):
    reading = from_pattern(pattern).parse(stem)
    assert (reading and list(reading.fields.values())) == fields


@given(st.lists(st.text("ab1 é.(+", min_size=1).map("x{}x".format), min_size=3, max_size=3))
def test_a_pattern_reads_back_what_was_put_into_it(values):
    reading = from_pattern("{a}/{b}-{c}").parse("top/{}/{}-{}".format(*values))
    assert list(reading.fields.values()) == values


def test_text_from_names_stays_text_and_reads_back(tmp_path, make, monkeypatch):
    people, moods = ("=SUM(A1)", "@a, b", "~"), ('+"x" #', "Ärger;")
    names = [f"{who}-1-{mood}" for who, mood in product(people, moods)]
    make(f"{name}.wav" for name in names)
    monkeypatch.chdir("corpus")
    say("init", ".", *PATTERN)
    cells = pd.read_csv("manifest.csv", dtype=str).stack()
    assert not cells.str.match("[=@+-]").any()
    manifest = read_manifest(os.path.realpath("manifest.csv"), ["speaker", "label"], ["file"])
    assert sorted(manifest.ids) == sorted(names)
    assert set(manifest.column("label")) == set(moods)
    assert manifest.urls("file") == [f"{Path.cwd()}/{name}.wav" for name in manifest.ids]


@pytest.mark.parametrize("mine", ["experiment.toml", "manifest.csv"])
def test_nothing_is_overwritten(make, mine):
    make(f"{name}.wav" for name in NAMES)
    write(Path(mine), "mine")
    (options,) = offered(refusal(*PATTERN))
    assert "paretofuse run second.toml" in say("init", "corpus", *options)
    assert Path(mine).read_text() == "mine"


def test_a_failed_write_leaves_nothing():
    with pytest.raises(StorageError, match="Cannot write"):
        _write_all({"manifest.csv": "id", "gone/experiment.toml": ""})
    assert not list(Path().iterdir())
