"""The local Prefect server as a program: Prefect's own app, and a page that signs a browser in."""

import os
import sys

import uvicorn
from prefect.server.api.server import create_app
from starlette.responses import HTMLResponse
from starlette.routing import Route

# The password comes after the link's "#", which a browser never sends. The page stores it where
# the UI's login form would.
SIGN_IN_PAGE = """<!doctype html><title>Signing in</title><script>
localStorage.setItem("prefect-password", btoa(location.hash.slice(1)));
location.replace("/");
</script>"""

if __name__ == "__main__":
    os.umask(0o077)  # for the database
    app = create_app(final=True)
    app.router.routes.insert(0, Route("/sign-in", lambda _: HTMLResponse(SIGN_IN_PAGE)))
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
