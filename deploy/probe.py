"""A health check for an image without curl: succeeds if the URL in the argument answers well."""

import sys
from urllib.request import ProxyHandler, build_opener

try:
    build_opener(ProxyHandler({})).open(sys.argv[1], timeout=8).close()
except OSError as error:
    sys.exit(f"{sys.argv[1]}: {error}")
