"""The manifests, before a real API server that has no nodes and so runs no pod."""

import secrets
import subprocess
import sys
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from tests.support import program, wait_for, write
from tests.system.deploy.files import COMPOSE, KUBERNETES, Refused, kustomized, output_of, variables
from tests.system.deploy.processes import Process, free_port

VERSION = "1.34"
DASK_CLUSTER = yaml.safe_load((KUBERNETES / "adaptive/dask-cluster.yaml").read_text())


@pytest.fixture(scope="module", params=["base", "adaptive"])
def manifests(request):
    return kustomized(request.param)


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex()
    store, peer, port = f"http://127.0.0.1:{free_port()}", free_port(), free_port()
    write(folder / "tokens.csv", f"{token},admin,1,system:masters\n")
    output_of("openssl", "ecparam", "-name", "prime256v1", "-genkey", "-out", folder / "key")
    etcd = [
        *(program("etcd"), "--data-dir=etcd", "--unsafe-no-fsync"),
        *(f"--listen-client-urls={store}", f"--advertise-client-urls={store}"),
        f"--listen-peer-urls=http://127.0.0.1:{peer}",
    ]
    server = [
        *(program("kube-apiserver"), f"--etcd-servers={store}", f"--secure-port={port}"),
        *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--cert-dir=."),
        *("--token-auth-file=tokens.csv", "--authorization-mode=RBAC"),
        *("--service-account-key-file=key", "--service-account-signing-key-file=key"),
        *("--service-account-issuer=test", "--service-cluster-ip-range=10.0.0.0/24"),
        "--endpoint-reconciler-type=none",
    ]
    login = [f"--server=https://127.0.0.1:{port}", f"--token={token}", "--namespace=paretofuse"]
    login.append(f"--certificate-authority={folder}/apiserver.crt")

    def kubectl(*arguments, documents=()):
        text = yaml.safe_dump_all(documents)
        return output_of("kubectl", *login, *arguments, input=text, env={"HOME": str(folder)})

    def is_ready():
        assert api.popen.poll() is None, api.tail()
        with suppress(Refused):
            return kubectl("get", "--raw=/readyz")

    with ExitStack() as stack:
        stack.enter_context(Process(etcd, folder / "etcd.log", cwd=folder))
        api = stack.enter_context(Process(server, folder / "server.log", cwd=folder))
        wait_for(is_ready, "the Kubernetes API server")
        kubectl("apply", "--filename", KUBERNETES / "base/namespace.yaml")
        yield kubectl


def dry_run(kubectl, documents):
    """A pod that breaks the namespace's "restricted" level is only a warning to its Deployment."""
    options = "--dry-run=server", "--validate=strict", "--warnings-as-errors"
    return kubectl("apply", *options, "--filename=-", documents=documents).splitlines()


def of_kind(manifests, *kinds):
    return {each["metadata"]["name"]: each for each in manifests if each["kind"] in kinds}


def pods(manifests):
    workloads = of_kind(manifests, "Deployment", "StatefulSet", "Job")
    return {name: workload["spec"]["template"] for name, workload in workloads.items()}


def operator_pods():
    """As the operator would make them from the DaskCluster."""
    return {
        part: {
            "metadata": {
                "labels": DASK_CLUSTER["metadata"]["labels"] | {"dask.org/component": part}
            },
            "spec": DASK_CLUSTER["spec"][part]["spec"],
        }
        for part in ("scheduler", "worker")
    }


def test_the_manifests_fit_the_schemas(manifests, tmp_path):
    file = write(tmp_path / "all.yaml", yaml.safe_dump_all(manifests))
    validator = Path(sys.executable).with_name("kubernetes-validate")
    done = subprocess.run(
        [validator, "--strict", "-k", VERSION, file], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    assert done.stdout.count(" passed for resource ") == len(manifests)


def test_the_api_server_accepts_the_manifests(kubectl, manifests):
    assert len(dry_run(kubectl, manifests)) == len(manifests)


def test_the_namespace_objects_to_a_pod_that_may_be_root(kubectl):
    worker = of_kind(kustomized("base"), "Deployment")["dask-worker"]
    del worker["spec"]["template"]["spec"]["containers"][0]["securityContext"]["runAsNonRoot"]
    with pytest.raises(Refused, match="runAsNonRoot"):
        dry_run(kubectl, [worker])


def test_the_api_server_accepts_the_dask_cluster_and_its_pods(kubectl):
    package = Path(find_spec("dask_kubernetes").origin).parent
    (definition,) = package.glob("operator/deployment/helm/*/crds/daskcluster.yaml")
    kubectl("create", "--filename", definition)
    wait_for(lambda: "kubernetes.dask.org" in kubectl("api-versions"), "the new kind")
    templates = [
        {"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": name}, "template": pod}
        for name, pod in operator_pods().items()
    ]
    assert len(dry_run(kubectl, [DASK_CLUSTER, *templates])) == 3


def test_the_dask_cluster_has_the_drivers_image():
    everyone = [pods(kustomized("adaptive"))["prefect-worker"], *operator_pods().values()]
    assert len({pod["spec"]["containers"][0]["image"] for pod in everyone}) == 1


def test_passwords_are_named_but_not_supplied(manifests):
    assert not of_kind(manifests, "Secret")
    named = set()
    for pod in (pods(manifests) | operator_pods()).values():
        for variable in pod["spec"]["containers"][0].get("env", []):
            if "valueFrom" in variable:
                named.add(variable["valueFrom"]["secretKeyRef"]["key"])
            elif any(word in variable["name"] for word in ("PASSWORD", "SECRET", "AUTH")):
                assert variable["value"] == "admin:$(PASSWORD)"
    assert named == variables(COMPOSE / ".env.example").keys()


def test_no_service_is_open_to_the_outside(manifests):
    services = of_kind(manifests, "Service").values()
    assert {service["spec"].get("type", "ClusterIP") for service in services} == {"ClusterIP"}


def test_only_dask_and_the_driver_may_reach_dask(manifests):
    everyone = pods(manifests) | operator_pods() | {"stranger": {}}
    policies = [policy["spec"] for policy in of_kind(manifests, "NetworkPolicy").values()]

    def selected(selector):
        wanted = selector.get("matchLabels", {}).items()
        labels = {name: pod.get("metadata", {}).get("labels", {}) for name, pod in everyone.items()}
        return {name for name in everyone if wanted <= labels[name].items()}

    def callers(name):
        """Within the namespace."""
        guards = [policy for policy in policies if name in selected(policy["podSelector"])]
        rules = [rule for policy in guards for rule in policy.get("ingress", [])]
        if not guards or any("from" not in rule for rule in rules):
            return set(everyone)
        peers = [peer for rule in rules for peer in rule["from"] if "podSelector" in peer]
        return set().union(*(selected(peer["podSelector"]) for peer in peers))

    dask = everyone.keys() & {"dask-scheduler", "dask-worker", "scheduler", "worker"}
    for name in dask:
        assert callers(name) == dask | {"prefect-worker"}
    assert callers("postgres") == {"prefect-server"}


def test_the_pods_run_what_the_compose_stack_runs(services):
    """The compose stack is the one that a test starts."""
    manifests = kustomized("base")
    maps = of_kind(manifests, "ConfigMap")
    assert pods(manifests).keys() == services.keys()
    for name, pod in pods(manifests).items():
        (container,), service = pod["spec"]["containers"], services[name]
        if service["image"] == "paretofuse":
            assert container["command"] == service["command"]
        else:
            assert container["image"] == service["image"]
        settings = {each["name"] for each in container.get("env", [])}.union(
            *(
                maps[source["configMapRef"]["name"]]["data"]
                for source in container.get("envFrom", [])
            )
        )
        assert service["environment"].keys() <= settings, name
