"""Files from the Hugging Face hub, by way of its own cache and credentials."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from paretofuse.errors import WeightsError

CARD = "README.md"


def no_extra(library: str) -> WeightsError:
    return WeightsError(
        f"it needs {library}, which is not installed. "
        'Run `pip install ".[pretrained]"` in the clone of paretofuse.'
    )


def snapshot(
    repository: str, revision: str | None, files: Sequence[str], is_whole: Callable[[Path], bool]
) -> Path:
    """The folder of one commit, named after it. The hub is asked only if the cache falls short."""
    if not find_spec("huggingface_hub"):
        raise no_extra("huggingface_hub")
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    constants.HF_HUB_DISABLE_TELEMETRY = True

    def fetch(offline: bool) -> Path:
        wanted = [CARD, *files]
        with disable_progress_bars():
            found = snapshot_download(
                repository, revision=revision, allow_patterns=wanted, local_files_only=offline
            )
        return Path(found)

    with suppress(OSError, ValueError):
        if is_whole(cached := fetch(offline=True)):
            return cached
    try:
        return fetch(offline=False)
    # Its errors share no base class, and can quote signed addresses, so their text is not kept.
    except Exception as error:
        raise WeightsError(_explain(error, repository, revision, constants.HF_HUB_CACHE)) from None


def stated_licence(card: Path) -> str | None:
    from huggingface_hub import metadata_load
    from yaml import YAMLError

    with suppress(OSError, ValueError, YAMLError):
        stated = metadata_load(card) or {}
        licence = stated.get("license_name") or stated.get("license")
        return ", ".join(map(str, licence)) if isinstance(licence, list) else licence
    return None


def _explain(error: Exception, repository: str, revision: str | None, cache: str) -> str:
    from huggingface_hub.errors import HFValidationError, RevisionNotFoundError

    if isinstance(error, HFValidationError):
        return f"{repository} is neither a folder nor a name on the hub. Check the path."
    if isinstance(error, RevisionNotFoundError):
        return f"{repository} has no revision {revision}. Correct `revision`, or leave it out."
    cause = error.__cause__ or error
    responses = (getattr(each, "response", None) for each in (error, cause))
    if any(getattr(response, "status_code", 0) in (401, 403, 404) for response in responses):
        asked = f"{repository} at the revision {revision}" if revision else repository
        return (
            f"{asked} is no folder, and the hub does not give it out. Check the name. "
            "If the model is private or gated, get access and run `hf auth login`."
        )
    pin = f" --revision {revision}" if revision else ""
    return (
        f"{repository} is not in the cache {cache}, and fetching it failed "
        f"({type(cause).__name__}). On a machine that has internet and shares that folder, run "
        f"`hf download {repository}{pin}`."
    )
