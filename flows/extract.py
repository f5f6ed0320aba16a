"""The extract flow: an experiment's modalities as versioned datasets, with no training."""

from prefect import flow

from paretofuse.report.content import Publication
from paretofuse.tasks.job import ExtractJob
from paretofuse.tasks.requests import ExtractRequest
from paretofuse.tasks.schedule import persevering
from paretofuse.tasks.start import job_for
from paretofuse.tasks.versions import publish_datasets


@flow(name="extract", persist_result=False)
def extract(request: ExtractRequest) -> Publication:
    """Extract the clips that are new, and publish each modality's dataset."""
    with job_for(request, ExtractJob) as job:
        return persevering(job, lambda: publish_datasets(job))
