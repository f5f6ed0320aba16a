#!/bin/sh
# SeaweedFS as one process, with an administrator and a user that may write only the store.
# The arguments are passed on to `weed server`.
set -eu

for secret in "${S3_ADMIN_SECRET:-}" "${S3_RUN_SECRET:-}"; do
    case $secret in
        '' | *[\"\\]*)
            echo "Set S3_ADMIN_SECRET and S3_RUN_SECRET, without quotes or backslashes." >&2
            exit 1
            ;;
    esac
done

# The rights of "run" are those of ../bucket/policy.json, in SeaweedFS's own terms.
identities=$(mktemp)
cat >"$identities" <<END
{"identities": [
  {"name": "admin",
   "credentials": [{"accessKey": "admin", "secretKey": "$S3_ADMIN_SECRET"}],
   "actions": ["Admin"]},
  {"name": "run",
   "credentials": [{"accessKey": "run", "secretKey": "$S3_RUN_SECRET"}],
   "actions": ["Read:paretofuse", "List:paretofuse", "Write:paretofuse/store/*"]}
]}
END

# Beside the S3 port there is a gRPC port that accepts new users from anyone. It cannot be turned
# off, so it asks for a certificate that no other service has.
test -r "$GRPC_PEM" || { echo "Cannot read the certificate $GRPC_PEM." >&2; exit 1; }
export WEED_GRPC_CA="$GRPC_PEM" WEED_GRPC_S3_CERT="$GRPC_PEM" WEED_GRPC_S3_KEY="$GRPC_PEM"

# The master, volume and filer ports need no credentials, so they stay on the container's loopback.
exec weed -logtostderr=true server -ip=127.0.0.1 -ip.bind=127.0.0.1 \
    -master.peers=none -master.telemetry=false -master.volumeSizeLimitMB=1024 \
    -volume.max=0 -volume.preStopSeconds=0 \
    -s3 -s3.config="$identities" -s3.iam=false -s3.port.iceberg=0 "$@"
