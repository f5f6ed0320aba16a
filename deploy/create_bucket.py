"""Create the bucket that the argument names, unless it exists, and wait until it takes writes."""

import sys

from botocore.config import Config
from botocore.session import Session


def create_bucket(name: str) -> None:
    # SeaweedFS answers before it has a volume to write to.
    patience = Config(retries={"mode": "standard", "max_attempts": 12})
    s3 = Session().create_client("s3", config=patience)
    if name not in [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]]:
        s3.create_bucket(Bucket=name)
    s3.put_object(Bucket=name, Key=".probe", Body=b"probe")
    s3.delete_object(Bucket=name, Key=".probe")


if __name__ == "__main__":
    create_bucket(sys.argv[1])
