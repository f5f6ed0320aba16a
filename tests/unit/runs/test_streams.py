"""Face streams, from their files to a saved model."""

from paretofuse import load_model
from paretofuse.api.launch import make_request
from paretofuse.features.video.faces import FaceFinder
from paretofuse.features.video.regions import REGIONS
from paretofuse.testing.synthetic import encode_clip
from tests.support import planned_run, tone, write
from tests.unit.features.recordings import PORTRAIT, face_clip


def test_twelve_face_streams_cost_one_search_for_faces(tmp_path, inline, monkeypatch):
    rows = [f"{n}.mp4,{'right' if n % 2 else 'left'},s{n // 2}" for n in range(6)]
    for n in range(6):
        write(tmp_path / f"{n}.mp4", face_clip(3 + n // 2, speed=3 if n % 2 else -3))
    write(tmp_path / "nobody.mp4", encode_clip([PORTRAIT[352:, 352:]] * 3, tone()))
    write(tmp_path / "manifest.csv", "\n".join(["file,way,speaker", *rows, "nobody.mp4,left,s0"]))
    streams = [
        f'modalities.{region}-{feature} = {{ extractor = "face", region = "{region}", '
        f'feature = "{feature}" }}'
        for region in REGIONS
        for feature in ("pixels", "orientation", "flow")
    ]
    corpus = 'corpus = { manifest = "manifest.csv", label = "way", group = "speaker" }'
    experiment = write(tmp_path / "faces.toml", "\n".join([corpus, *streams]))
    stages = planned_run(make_request(experiment)).plan.graph.stages.values()
    assert [stage.step for stage in stages if stage.extractor] == ["Extract face"]

    result = inline(experiment, overrides={"use": ["face-flow", "mouth-flow"]})
    assert list(result.absent.values()) == [["nobody.mp4"]] * 2
    searches, search = [], FaceFinder.all
    monkeypatch.setattr(FaceFinder, "all", lambda *both: searches.append(1) or search(*both))
    assert load_model(f"{result.out}/model").predict(tmp_path / "1.mp4").predicted[0] == "right"
    assert len(searches) == 3  # its frames
