"""A real API server judges the kustomizations, and the real programs run as their pods say."""

import base64
import functools
import json
import subprocess
import threading
from contextlib import contextmanager, nullcontext
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import yaml

from sandbox import Node, terminate
from support import ROOT, examples, get, running, wait_until

SQLITE = ROOT / "collector/deploy/kubernetes/sqlite"
POSTGRES = ROOT / "collector/deploy/kubernetes/postgres"
ENGINE = ROOT / "sidecar/deploy/kubernetes"
DATABASE = {"url": "postgres://hushbeat@127.0.0.1/postgres", "password": "p@ss/word"}

# Pod Security only warns of a Deployment, and refuses its pods later.
DRY_RUN = ["apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-"]


def kubectl(*arguments, **options):
    return subprocess.run(["kubectl", *arguments], capture_output=True, text=True, **options)


def output(*arguments, **options):
    done = kubectl(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module", autouse=True)
def _api_server(tmp_path_factory):
    """Its namespace `default` is restricted. The suite's own network has every port free."""
    links = subprocess.check_output(["ip", "-oneline", "link", "show", "up"], text=True)
    assert len(links.splitlines()) == 1, "run this through tests/suites/kubernetes"
    folder = tmp_path_factory.mktemp("cluster")
    subprocess.run(["openssl", "genrsa", "-out", folder / "accounts.key"], check=True)
    (folder / "users.csv").write_text("secret,admin,admin,system:masters\n")
    api_server = """
        kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir=. --token-auth-file=users.csv
        --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
        --service-cluster-ip-range=10.0.0.0/24 --service-account-issuer=https://127.0.0.1
        --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key
    """
    with (
        pytest.MonkeyPatch.context() as patch,
        running("etcd", cwd=folder),
        running(*api_server.split(), cwd=folder) as server,
    ):
        patch.setenv("KUBECONFIG", str(folder / "config"))
        patch.setenv("KUBECACHEDIR", str(folder / "cache"))
        address = ["--server=https://127.0.0.1:6443", "--insecure-skip-tls-verify"]
        output("config", "set-cluster", "test", *address)
        output("config", "set-credentials", "test", "--token=secret")
        output("config", "set-context", "test", "--cluster=test", "--user=test")
        output("config", "use-context", "test")
        levels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ["enforce", "warn"]]
        wait_until(lambda: kubectl("get", "--raw=/readyz").returncode == 0, server)
        wait_until(
            lambda: kubectl("label", "namespace", "default", *levels).returncode == 0, server
        )
        yield


@pytest.fixture(scope="module")
def secrets(tmp_path_factory):
    """Follows the manual, and gives the secrets that the API server then has."""
    folder = tmp_path_factory.mktemp("manual") / "mine"
    folder.mkdir()
    (folder.parent / "hushbeat").symlink_to(ROOT)
    (folder / "kustomization.yaml").write_text(*examples("Kubernetes", "yaml"))
    subprocess.run(["bash", "-ec", *examples("Kubernetes", "sh")], cwd=folder, check=True)
    deployments = output("get", "deployments", "--output=jsonpath={..image}")
    assert deployments.count("registry.example.com/") == 2
    output("delete", "--wait=false", "-k", folder)

    stored = json.loads(output("get", "secrets", "--output=json"))["items"]
    return {"hushbeat-database": DATABASE} | {
        secret["metadata"]["name"]: {
            key: base64.b64decode(value).decode() for key, value in secret["data"].items()
        }
        for secret in stored
    }


@functools.cache
def render(kustomization):
    return output("kustomize", kustomization)


def resource(kustomization, kind):
    (found,) = (one for one in yaml.safe_load_all(render(kustomization)) if one["kind"] == kind)
    return found


def pod_and_service(kustomization):
    template = resource(kustomization, "Deployment")["spec"]["template"]
    service = resource(kustomization, "Service")
    assert service["spec"]["selector"].items() <= template["metadata"]["labels"].items()
    return template["spec"], service


@pytest.mark.parametrize("kustomization", [SQLITE, POSTGRES, ENGINE], ids=lambda path: path.name)
def test_the_api_server_takes_it_and_would_refuse_a_slip(kustomization):
    assert "deployment.apps/" in output(*DRY_RUN, input=render(kustomization))
    for right, wrong, refusal in [
        ("readinessProbe", "readynessProbe", "unknown field"),
        ("runAsNonRoot: true", "runAsNonRoot: false", "violate PodSecurity"),
    ]:
        refused = kubectl(*DRY_RUN, input=render(kustomization).replace(right, wrong))
        assert refused.returncode != 0
        assert refusal in refused.stderr


@contextmanager
def postgres(folder):
    """It asks for the password. It refuses to be root, so it too is in a sandbox."""
    as_nobody = ["bwrap", "--unshare-user", "--uid", "65534", "--dev-bind", "/", "/"]
    as_nobody += ["--unshare-pid", "--die-with-parent"]
    (folder / "password").write_text(DATABASE["password"])
    create = "initdb --no-sync --auth=scram-sha-256 --username=hushbeat --pwfile=password cluster"
    subprocess.run([*as_nobody, *create.split()], cwd=folder, check=True)
    serve = ["postgres", "-D", "cluster", "-h", "127.0.0.1", "-k", ""]
    with running(*as_nobody, *serve, cwd=folder) as server:
        wait_until(lambda: subprocess.call(["pg_isready", "-qh", "127.0.0.1"]) == 0, server)
        yield


@contextmanager
def recorded_vllm(node, pod, folder):
    """Serves recorded metrics in the engine's place. Gives a way to set its total of tokens."""
    (engine,) = pod["containers"]
    model, home = engine["args"][0], {v["name"]: v["value"] for v in engine["env"]}["HF_HOME"]
    (mount,) = (mount for mount in engine["volumeMounts"] if mount["mountPath"] == home)
    cache = node.volume(pod, mount["name"]) / "hub" / f"models--{model.replace('/', '--')}"
    for path, text in {
        cache / "refs/main": "abc",
        cache / "snapshots/abc/config.json": '{"architectures": ["Qwen3ForCausalLM"]}',
        folder / "v1/models": json.dumps({"data": [{"id": model, "root": model}]}),
    }.items():
        path.parent.mkdir(parents=True)
        path.write_text(text)

    def generate(tokens):
        recorded = (ROOT / "tests/fixtures/metrics/vllm.txt").read_text()
        (folder / "metrics").write_text(recorded.replace('CANARY"} 250.0', f'CANARY"}} {tokens}'))

    generate(250)
    files = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", engine["ports"][0]["containerPort"]), files) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield generate
        server.shutdown()


@contextmanager
def collector(node, pod):
    """Runs it until the block ends, once its probes pass."""
    (container,) = pod["containers"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    with node.run(pod, container) as sandbox:
        for probe in ["startupProbe", "livenessProbe", "readinessProbe"]:
            # As the kubelet does, it asks at another address than 127.0.0.1.
            request = container[probe]["httpGet"]
            url = f"http://127.0.0.2:{ports[request['port']]}{request['path']}"
            wait_until(lambda url=url: get(url)[0] == 200, sandbox)
        yield
        assert terminate(sandbox) == 0


@pytest.mark.parametrize("kustomization", [SQLITE, POSTGRES], ids=lambda path: path.name)
def test_a_session_goes_from_the_sidecar_to_the_database(kustomization, secrets, tmp_path):
    (collector_pod, service), (engine_pod, _) = map(pod_and_service, [kustomization, ENGINE])
    # Nothing here forwards a port, so the Service's must be the container's.
    ((port,), (target,)) = service["spec"]["ports"], collector_pod["containers"][0]["ports"]
    assert (port["targetPort"], port["port"]) == (target["name"], target["containerPort"])
    node = Node(tmp_path, secrets, [service["metadata"]["name"]])
    url = f"http://127.0.0.1:{port['port']}/api/v1/sessions"
    tokens = {role: token.strip() for role, token in secrets["hushbeat-tokens"].items()}

    with postgres(tmp_path) if kustomization == POSTGRES else nullcontext():
        with (
            collector(node, collector_pod),
            recorded_vllm(node, engine_pod, tmp_path / "engine") as generate,
            node.run(engine_pod, *engine_pod["initContainers"]) as sidecar,
        ):
            assert [get(url)[0], get(url, tokens["ingest"])[0]] == [401, 403]
            wait_until(lambda: get(url, tokens["read"])[1]["sessions"], sidecar)
            generate(257)
            assert terminate(sidecar) == 0
        with collector(node, collector_pod):
            (session,) = get(url, tokens["admin"])[1]["sessions"]
    assert session["llm"]["metrics"]["generatedTokens"] == 7
    assert session["llm"]["config"]["architectureClassName"] == "Qwen3ForCausalLM"
    assert (tmp_path / "data/hushbeat.db").exists() == (kustomization == SQLITE)
