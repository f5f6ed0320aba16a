import io

import av
import numpy as np
import opensmile
import pytest

from paretofuse.errors import ContentError
from paretofuse.features import media
from paretofuse.features.audio import smile
from paretofuse.features.audio.settings import OPENSMILE_WIDTHS
from paretofuse.features.audio.smile import Descriptors, OpenSmile
from tests.support import sound_file, tone


def extract(data, feature_set="IS09"):
    return OpenSmile(feature_set, 16_000).extract(io.BytesIO(data))


def test_the_catalog_lists_every_stock_set():
    aliases = {"GeMAPS", "eGeMAPS"}
    assert set(OPENSMILE_WIDTHS) == set(opensmile.FeatureSet.__members__) - aliases


@pytest.mark.filterwarnings("ignore:Feature set")
@pytest.mark.parametrize(("name", "width"), OPENSMILE_WIDTHS.items())
def test_each_set_gives_what_opensmile_gives(name, width):
    sound = tone().astype(np.float32)
    expected = opensmile.Smile(opensmile.FeatureSet[name]).process_signal(sound, 16_000)
    features = extract(sound_file(sound), name)
    assert features.names == list(expected.columns)
    assert len(features.names) == width
    np.testing.assert_array_equal(features.values, expected.to_numpy()[0])


@pytest.mark.parametrize(
    ("container", "codec", "rate"),
    [
        ("wav", "pcm_s16le", 44_100),
        ("wav", "pcm_u8", 8_000),
        ("flac", "flac", 48_000),
        ("mp3", "libmp3lame", 22_050),
        ("mp4", "aac", 44_100),
    ],
)
def test_any_format_and_rate_gives_the_same_sound(container, codec, rate):
    data = sound_file(tone(1, rate), rate, container, codec)
    sound = media.read_sound(io.BytesIO(data), 16_000)
    assert len(sound) == pytest.approx(16_000, abs=1_200)
    assert sound[2000:14000].std() == pytest.approx(tone(1).std(), rel=0.06)
    spectrum = np.abs(np.fft.rfft(sound, 16_000))
    assert spectrum.argmax() == 150


def test_stereo_is_the_mean_of_both_channels():
    only_right = sound_file([np.zeros(9600), 2 * tone()])
    np.testing.assert_array_equal(extract(only_right).values, extract(sound_file(tone())).values)


def test_a_peak_at_full_scale_does_not_wrap_round():
    loud = tone(peak=1.3).clip(-1, 1)
    np.testing.assert_array_equal(
        extract(sound_file(loud)).values, extract(sound_file(loud.clip(max=32767 / 32768))).values
    )


@pytest.mark.parametrize("feature_set", ["emobase", "eGeMAPSv02", "ComParE_2016"])
def test_a_clip_that_is_too_short_is_caught_at_a_first_look(feature_set):
    with pytest.raises(ContentError, match="10 ms, too short"):
        OpenSmile(feature_set, 16_000).inspect(io.BytesIO(sound_file(tone(0.01))))


def test_a_half_copied_file_is_not_taken_for_a_short_clip(tmp_path):
    with av.open(tmp_path / "a.mp4", "w", options={"movflags": "faststart"}) as output:
        stream = output.add_stream("aac", rate=16_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(tone(4)[None].astype(np.float32), "fltp", "mono")
        frame.sample_rate = 16_000
        output.mux([*stream.encode(frame), *stream.encode(None)])
    with av.open(tmp_path / "a.mp4") as whole:
        halfway = [packet.pos for packet in whole.demux()][32]
    with pytest.raises(ContentError, match=f"breaks off after {halfway:,} of"):
        extract((tmp_path / "a.mp4").read_bytes()[:halfway])


@pytest.mark.parametrize("data", [b"", b"not a sound at all" * 40, sound_file(tone())[:30]])
def test_an_undecodable_file_is_caught_at_a_first_look(data):
    with pytest.raises(ContentError, match="Replace the file"):
        OpenSmile("IS09", 16_000).inspect(io.BytesIO(data))


def test_a_tag_that_is_not_unicode_does_not_matter():
    clean = sound_file(tone())
    tag = b"LIST\x12\0\0\0INFOINAM\x06\0\0\0" + "Ärger\0".encode("latin-1")
    tagged = clean.replace(b"data", tag + b"data", 1)
    np.testing.assert_array_equal(
        *(media.read_sound(io.BytesIO(each), 16_000) for each in (clean, tagged))
    )


@pytest.mark.parametrize("name", ["eGeMAPSv02", "IS09", "ComParE_2016"])
def test_descriptors_are_those_that_opensmile_gives(name):
    sound = tone().astype(np.float32)
    expected = opensmile.Smile(opensmile.FeatureSet[name], "lld").process_signal(sound, 16_000)
    features = Descriptors(name, 16_000).extract(io.BytesIO(sound_file(sound)))
    assert features.names == list(expected.columns)
    np.testing.assert_array_equal(features.values, expected.to_numpy())
    starts = expected.index.get_level_values("start").total_seconds()
    np.testing.assert_allclose(np.diff(features.times)[:-1], np.diff(starts)[:-1])


def test_long_sound_gives_the_same_descriptors_in_blocks(monkeypatch, rng):
    sound = sound_file(tone(13) * np.linspace(0.1, 1, 208_000) + rng.normal(0, 0.01, 208_000))
    whole = Descriptors("IS09", 16_000).extract(io.BytesIO(sound))
    monkeypatch.setattr(smile, "BLOCK_SECONDS", 3)
    pieced = Descriptors("IS09", 16_000).extract(io.BytesIO(sound))
    np.testing.assert_allclose(pieced.times, whole.times)
    np.testing.assert_allclose(pieced.values, whole.values, atol=1e-4)


@pytest.mark.parametrize("seconds", [0.001, 0.01])
def test_a_clip_too_short_for_one_frame_lacks_descriptors(seconds):
    assert Descriptors("IS09", 16_000).extract(io.BytesIO(sound_file(tone(seconds)))) is None
