#!/bin/sh
# Create or update the deployments of prefect.yaml on the server in PREFECT_API_URL.
set -eu

# The worker makes its pool. `prefect work-pool create` would have the server call GitHub.
tries=0
until refusal=$(prefect work-pool inspect paretofuse 2>&1); do
    tries=$((tries + 1))
    if [ "$tries" -ge 30 ]; then
        echo "$refusal" >&2
        echo "Cannot see the work pool 'paretofuse'. Start its worker first." >&2
        exit 1
    fi
    sleep 2
done
exec prefect --no-prompt deploy --all --prefect-file "$(dirname "$0")/prefect.yaml"
