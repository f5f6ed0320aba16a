"""A secret in a URL is refused wherever it is given, and is never repeated."""

from pathlib import Path

import pytest

from paretofuse import load_model
from paretofuse.api.launch import make_request, open_check
from paretofuse.cli import main
from paretofuse.errors import InputError, StorageError, refuse_credentials
from paretofuse.runs.requests import PredictRequest
from paretofuse.store import files
from tests.support import TABLE_EXPERIMENT, say, table_experiment, write

SECRETS = ["hun/ter2", "/hunter2/", "12/hunter2", "hun@ter2", "hun/te@r2/x", "hun ?#:\\%2F+ter2"]
URL = "s3://AKIA:hun/ter2@lab/study"


def assert_refused_in_silence(attempt):
    with pytest.raises(InputError) as caught:
        attempt()
    assert not any(part in f"{caught.value} {caught.value!r}" for part in ("hun", "ter2", "AKIA"))


@pytest.mark.parametrize("secret", SECRETS)
def test_a_secret_may_hold_any_character(secret):
    for scheme in "s3://", "S3://", " s3a://", "simplecache::s3://":
        url = f"{scheme}AKIA:{secret}@lab/store"
        assert_refused_in_silence(lambda url=url: files.locate(url))
        assert_refused_in_silence(lambda url=url: files.locate(Path(url)))
        assert str(StorageError(f"Cannot use {url}.")).endswith("://***@lab/store.")
    assert_refused_in_silence(lambda: files.locate(f"s3://AKIA:{secret}"))


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: make_request("a.toml", overrides={"modalities.unused.path": URL}),
        lambda: make_request("a.toml", scheduler="tls://AKIA:hun/ter2@host:8786"),
        lambda: PredictRequest(model="study@1", inputs=["a.wav", URL]),
        lambda: load_model("s3://AKIA:hun/ter2@lab"),
        lambda: say("artifacts", "show", URL),
        lambda: say("compare", URL, URL),
    ],
)
def test_no_option_lets_a_secret_through(attempt):
    assert_refused_in_silence(attempt)


def test_a_secret_in_a_key_that_is_never_opened_is_refused(tmp_path):
    unused = f'use = ["left"]\nmodalities.more = {{ extractor = "table", path = "{URL}" }}\n'
    experiment = write(table_experiment(tmp_path), TABLE_EXPERIMENT + unused)
    assert_refused_in_silence(
        lambda: open_check(experiment=experiment, store=tmp_path / "store").plan
    )


def test_the_prefect_server_is_told_to_refuse_a_secret_in_the_form():
    from prefect.utilities.schema_tools import validate

    form, clean = PredictRequest.model_json_schema(), {"model": "a@1", "inputs": ["s3://lab/a@1"]}
    assert not validate(clean | {"store": None}, form)
    for field in {"model": URL}, {"inputs": ["a.wav", URL]}, {"store": URL}:
        assert validate(clean | field, form)


def test_a_usage_error_does_not_repeat_a_secret(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["paretofuse", "ui", URL])
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(SystemExit, match="user name or password") as caught:
        main()
    assert "ter2" not in f"{caught.value} {capsys.readouterr()}"


def test_an_at_sign_alone_is_no_secret():
    texts = [
        "s3://lab/a:b@1.wav",
        "Cannot use s3://lab: it has no study@3.",
        "tcp://host:8786 runs study@3",
        "http://host:9000/a@b",
        "s3://arn:aws:s3:eu-west-1:1:accesspoint/lab/a@1.wav",
    ]
    refuse_credentials(texts)
    assert [str(InputError(text)) for text in texts] == texts
