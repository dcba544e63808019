"""The manifests, as Kustomize renders them."""

import shutil
import subprocess
import tomllib
from functools import cache

import kubernetes_validate
import pytest
import yaml
from snakemake.cli import parse_args, parse_config

from scripts.workflow.broker_url import Address
from scripts.workflow.container import NAMESPACE_VARIABLE
from scripts.workflow.folders import CONFIG_VARIABLE
from scripts.workflow.listen_address import ListenAddress
from scripts.workflow.settings import load
from tests.folder import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("kustomize"), reason="Kustomize is not installed")
OLDEST, NEWEST = "1.32", "1.37"  # of Kubernetes' releases
PODS = [("stream", "Deployment"), ("stream", "CronJob"), ("exports", "CronJob")]


@cache
def rendered(overlay):
    """By kind."""
    command = ["kustomize", "build", ROOT / "deploy/kubernetes" / overlay]
    return {each["kind"]: each for each in yaml.safe_load_all(subprocess.check_output(command))}


def template(overlay, kind):
    spec = rendered(overlay)[kind]["spec"]
    return (spec["jobTemplate"]["spec"] if kind == "CronJob" else spec)["template"]


def settings_of(overlay, kind, tmp_path):
    """Those that its container would run with."""
    spec, config_map = template(overlay, kind)["spec"], rendered(overlay)["ConfigMap"]
    [container] = spec["containers"]
    [volume] = [each["name"] for each in spec["volumes"] if each.get("configMap", {}).get("name") == name(config_map)]
    [folder] = [each["mountPath"] for each in container["volumeMounts"] if each["name"] == volume]
    [path] = [each["value"] for each in container["env"] if each["name"] == CONFIG_VARIABLE]
    (tmp_path / "config.yaml").write_text(config_map["data"][path.removeprefix(f"{folder}/")])
    return load(parse_config(parse_args(container["args"])[1].config), tmp_path)


def name(resource):
    return resource["metadata"]["name"]


@pytest.mark.parametrize("release", [OLDEST, NEWEST])
@pytest.mark.parametrize(("overlay", "resources"), [("stream", 6), ("exports", 3)])
def test_they_fit_kubernetes_own_schemas(overlay, resources, release):
    for resource in rendered(overlay).values():
        assert kubernetes_validate.validate(resource, release, strict=True) == release
    assert len(rendered(overlay)) == resources


def test_those_schemas_would_catch_a_misspelt_field():
    service = rendered("stream")["Service"]
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(service | {"spec": service["spec"] | {"typ": "NodePort"}}, NEWEST, strict=True)


@pytest.mark.parametrize(("overlay", "kind"), PODS)
def test_a_pod_has_no_rights_and_no_credential_of_its_own(overlay, kind):
    spec = template(overlay, kind)["spec"]
    [container] = spec["containers"]
    assert spec["securityContext"]["runAsNonRoot"] and not spec["automountServiceAccountToken"]
    assert f"USER {spec['securityContext']['runAsUser']}:" in (ROOT / "Containerfile").read_text()
    assert container["securityContext"] == {
        "readOnlyRootFilesystem": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
    }
    assert [each["mountPath"] for each in container["volumeMounts"] if not each.get("readOnly")] == ["/work"]
    assert [each["name"] for each in container["env"]] == [CONFIG_VARIABLE, NAMESPACE_VARIABLE]
    assert [list(each) for each in container["envFrom"]] == [["secretRef"]]
    assert container["image"].endswith(":" + tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"])


def test_the_two_pods_share_a_node_and_the_folder():
    watch, deliver = template("stream", "Deployment"), template("stream", "CronJob")
    for field in ("volumes", "affinity", "securityContext"):
        assert watch["spec"][field] == deliver["spec"][field]
    [term] = watch["spec"]["affinity"]["podAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    assert all(
        term["labelSelector"]["matchLabels"].items() <= pod["metadata"]["labels"].items() for pod in (watch, deliver)
    )


def test_one_watch_is_probed_and_served_where_it_listens(tmp_path):
    stream, settings = rendered("stream"), settings_of("stream", "Deployment", tmp_path)
    deployment, service, pod = stream["Deployment"]["spec"], stream["Service"]["spec"], template("stream", "Deployment")
    [container] = pod["spec"]["containers"]
    port = ListenAddress.parse(settings.watch_listen).port
    assert (deployment["replicas"], deployment["strategy"]) == (1, {"type": "Recreate"})
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert container[probe]["httpGet"] == {"path": "/health", "port": port}
    assert (
        service["ports"][0]["targetPort"] == stream["NetworkPolicy"]["spec"]["ingress"][0]["ports"][0]["port"] == port
    )
    assert (service["type"], service["selector"]) == ("ClusterIP", pod["metadata"]["labels"])
    assert not Address.parse(settings.mqtt_url).live_plant and not settings.wait_minutes


@pytest.mark.parametrize("overlay", ["stream", "exports"])
def test_a_delivery_waits_its_turn_and_never_sends_the_example(overlay, tmp_path):
    settings = settings_of(overlay, "CronJob", tmp_path)
    assert settings.wait_minutes and settings.lakehouse_catalog and not settings.example_if_empty
    assert bool(settings.storage_url) == (overlay == "exports")
    assert rendered(overlay)["CronJob"]["spec"]["concurrencyPolicy"] == "Forbid"
