"""The deployment files, as their own tools read them."""

import json
import os
import subprocess
from pathlib import Path

import yaml

from tests.support import program

ROOT = Path(__file__).parents[3]
DEPLOY, INFRA = ROOT / "deploy", ROOT / "infra"
COMPOSE, KUBERNETES = INFRA / "compose", INFRA / "kubernetes"


class Refused(Exception):
    pass


def output_of(name, *arguments, **options):
    done = subprocess.run(
        [program(name), *map(str, arguments)], capture_output=True, text=True, **options
    )
    if done.returncode:
        raise Refused(done.stdout + done.stderr)
    return done.stdout


def compose_config(env_file):
    arguments = (
        "--file",
        COMPOSE / "compose.yaml",
        "--env-file",
        env_file,
        "config",
        "--format=json",
    )
    return json.loads(output_of("docker-compose", *arguments, env={"PATH": os.environ["PATH"]}))


def kustomized(variant):
    return list(yaml.safe_load_all(output_of("kustomize", "build", KUBERNETES / variant)))


def variables(env_file):
    lines = env_file.read_text().splitlines()
    return dict(line.split("=", 1) for line in lines if line and not line.startswith("#"))
