#!/bin/bash
# The driver of a run, which submits its own Dask workers. With paretofuse[slurm] on the PATH,
# from a folder that holds cluster.toml and that every node sees:
#
#     sbatch driver.sbatch run experiment.toml
#
#SBATCH --job-name=paretofuse
#SBATCH --output=paretofuse-%j.log
#SBATCH --open-mode=append
#SBATCH --cpus-per-task=2
#SBATCH --mem=6G
#SBATCH --time=24:00:00
#SBATCH --requeue
set -euo pipefail

# Finished stages are kept in the store, so a requeued job goes on from them.
export PARETOFUSE_STORE=${PARETOFUSE_STORE:-$PWD/store}
export PARETOFUSE_CLUSTER=${PARETOFUSE_CLUSTER:-$PWD/cluster.toml}
exec paretofuse "$@"
