# One image for the Prefect server, the flows and Dask, whose code and libraries have to match.
# From the repository's root: docker build -f deploy/Dockerfile -t paretofuse .
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
# A CUDA build of torch, such as cu130, for GPU workers. If empty, torch comes from the usual index.
ARG TORCH_BACKEND=cpu
# Extras of paretofuse, separated by commas.
ARG EXTRAS=kubernetes
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 VIRTUAL_ENV=/opt/venv
RUN pip install --no-cache-dir "uv>=0.8" && python -m venv /opt/venv
WORKDIR /source
# The libraries first, so that a change of code keeps their versions, and so the store's keys.
COPY pyproject.toml ./
RUN uv pip install --requirements pyproject.toml \
    ${EXTRAS:+--extra=$EXTRAS} ${TORCH_BACKEND:+--torch-backend=$TORCH_BACKEND}
COPY README.md LICENSE ./
COPY src src
COPY flows flows
COPY tasks tasks
RUN uv pip install --no-deps .

FROM ${BASE}
RUN groupadd --gid 10001 paretofuse && useradd --uid 10001 --gid 10001 --create-home paretofuse
COPY --from=build /opt/venv /opt/venv
COPY deploy /opt/deploy
ENV PATH=/opt/venv/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    AWS_EC2_METADATA_DISABLED=true \
    DO_NOT_TRACK=1 \
    HF_HUB_DISABLE_TELEMETRY=1 \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT=false
# By number, or Kubernetes cannot tell that it is not root.
USER 10001:10001
WORKDIR /home/paretofuse
CMD ["paretofuse", "--help"]
