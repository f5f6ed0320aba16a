"""The extract flow: an experiment's modalities as versioned datasets, with no training."""

from prefect import flow

from paretofuse.results.work import Publication
from paretofuse.runs.plans import plan_extraction
from paretofuse.runs.requests import ExtractRequest
from paretofuse.tasks.results import publish_datasets
from paretofuse.tasks.start import start_run


@flow(name="extract", persist_result=False)
def extract(request: ExtractRequest) -> Publication:
    """Extract features from the clips that are new, and publish each modality's dataset.

    Parameters
    ----------
    request : the experiment file, and where to compute and store.

    Returns
    -------
    Publication : the version of each dataset.
    """
    with start_run(request, plan_extraction) as (run, _no_output_folder):
        run.extract()
        return publish_datasets(run)
