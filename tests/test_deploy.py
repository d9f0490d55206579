"""What can be checked of the deployment without a container engine."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx
import kubernetes_validate
import pytest
import yaml
from typer.testing import CliRunner

from demur.config import load_config
from demur.models.checker import DEFAULT_CHECKER
from demur_workers import cli, surrogate
from tests.conftest import GASES, Gateway, need_program
from tests.doubles.vllm import SMALL_MODEL
from tests.recordings import make_records, write_lines
from tests.servers import free_port, running
from tests.test_cli import DEMUR
from tests.test_worker import WORKER

ROOT = Path(__file__).parents[1]
VLLM_ARGUMENTS = [surrogate.DEFAULT_MODEL, *surrogate.FLAGS]


def output(program, *arguments, **options):
    result = subprocess.run([need_program(program), *map(str, arguments)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def compose(folder, *overlays):
    output("make", "-f", ROOT / "Makefile", ".env", cwd=folder)
    files = [part for name in ("docker-compose.yml", *overlays) for part in ("-f", ROOT / name)]
    return json.loads(output("docker-compose", "--env-file", folder / ".env", *files, "config", "--format", "json"))[
        "services"
    ]


def test_compose(tmp_path):
    services = compose(tmp_path)
    assert services.keys() == {"gateway", "worker", "vllm", "checker", "redis", "postgres", "prometheus", "grafana"}
    assert {name for name, each in services.items() if "ports" in each} == {"gateway", "grafana"}
    assert all(
        "healthcheck" in each and ("build" in each or re.search(r":v?\d+\.\d", each["image"]))
        for each in services.values()
    )
    assert services["vllm"]["command"] == VLLM_ARGUMENTS
    assert services["checker"]["environment"].keys() == {"VLLM_API_KEY"}
    assert not {"vllm", "checker"} & compose(tmp_path, "docker-compose.cpu.yml").keys()

    (tmp_path / ".env").write_text("")
    with pytest.raises(AssertionError, match=r"run make \.env"):
        compose(tmp_path)


def test_kubernetes_manifests_fit_their_schemas():
    documents = list(yaml.safe_load_all(output("kubectl", "kustomize", ROOT / "deploy")))
    for document in documents:
        kubernetes_validate.validate(document, "1.33", strict=True)
    containers = {
        each["metadata"]["name"]: each["spec"]["template"]["spec"]["containers"][0]
        for each in documents
        if each["kind"] == "Deployment"
    }
    assert containers["vllm"]["args"] == VLLM_ARGUMENTS
    assert all(containers[name]["securityContext"]["runAsNonRoot"] for name in ("gateway", "worker", "checker"))


def test_vllm_can_be_replaced_on_a_node_with_one_gpu():
    deployment, *_ = yaml.safe_load_all((ROOT / "deploy/kubernetes/vllm.yaml").read_text())
    spec, pod = deployment["spec"], deployment["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    start_up_s = container["startupProbe"]["periodSeconds"] * container["startupProbe"]["failureThreshold"]
    options = dict(each.split("=") for each in container["args"] if "=" in each)
    shut_down_s = container["lifecycle"]["preStop"]["sleep"]["seconds"] + int(options["--shutdown-timeout"])
    assert spec["strategy"]["rollingUpdate"] == {"maxSurge": 0, "maxUnavailable": 1}
    assert spec["progressDeadlineSeconds"] > start_up_s
    assert pod["terminationGracePeriodSeconds"] > shut_down_s
    assert container["image"].endswith(f":v{surrogate.VERSION}")
    assert int(options["--block-size"]) % 32 == 0  # or a CPU build does not start
    assert json.loads(options["--hf-overrides"]) == {"head_dtype": "float32"}


def test_the_surrogate_command_becomes_vllm(tmp_path):
    (tmp_path / "vllm").write_text('#!/bin/sh\necho "$@"\n')
    (tmp_path / "vllm").chmod(0o755)
    printed = output(*WORKER, "surrogate", "--tensor-parallel-size=2", env=os.environ | {"PATH": str(tmp_path)})
    assert printed.split() == [
        "serve",
        surrogate.DEFAULT_MODEL,
        "--host=127.0.0.1",
        "--port=8000",
        *surrogate.FLAGS,
        "--tensor-parallel-size=2",
    ]


def test_without_vllm_the_surrogate_command_has_uv_fetch_it(monkeypatch):
    commands = []
    monkeypatch.setattr("shutil.which", lambda name, path: {"uv": "/bin/uv"}.get(name))
    monkeypatch.setattr("os.execv", lambda _, command: commands.append(command))
    surrogate.start("a-model", "127.0.0.1", 8000, [])
    assert commands[0][:6] == ["/bin/uv", "tool", "run", f"vllm@{surrogate.VERSION}", "serve", "a-model"]


def test_the_checker_command_serves_where_the_deployed_gateway_looks(monkeypatch):
    served, deployed = [], load_config(ROOT / "deploy/config/demur.toml").checkers["nli"]
    command = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["checker"]["command"]
    monkeypatch.setattr("demur_workers.checker.serve", lambda *arguments: served.append(arguments))
    monkeypatch.setattr("demur.runtime.logs.configure", lambda **_: None)
    assert "VLLM_API_KEY is not set" in str(CliRunner().invoke(cli.app, command[1:]).exception)
    monkeypatch.setenv(deployed.api_key_env, "a key")
    CliRunner().invoke(cli.app, command[1:], catch_exceptions=False)
    assert served == [(DEFAULT_CHECKER, "0.0.0.0", httpx.URL(deployed.url).port, "a key")]


def test_the_gateway_imports_neither_analysis_nor_torch():
    code = "import sys, demur.cli, demur.api.app; print(*sys.modules)"
    assert not {"demur.offline", "numpy", "torch"} & set(output(sys.executable, "-c", code).split())


def test_alert_rules(tmp_path):
    """Each alert fires on a series that should raise it, and none on a healthy service."""
    (group,) = yaml.safe_load((ROOT / "deploy/prometheus/alerts.yml").read_text())["groups"]
    cases = yaml.safe_load(Path(__file__).with_name("alert_cases.yml").read_text())
    assert cases.keys() - {"healthy"} == {rule["alert"] for rule in group["rules"]}
    assert all(rule["annotations"]["action"] for rule in group["rules"])

    def case(series, firing):
        inputs = [{"series": name, "values": values} for name, values in (cases["healthy"] | series).items()]
        samples = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing]
        check = {
            "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
            "eval_time": "27h",
            "exp_samples": samples,
        }
        return {"interval": "2m", "input_series": inputs, "promql_expr_test": [check]}

    tests = [case({}, []), *(case(series, [name]) for name, series in cases.items() if name != "healthy")]
    rules = [str(ROOT / "deploy/prometheus/alerts.yml")]
    (tmp_path / "tests.yml").write_text(
        yaml.safe_dump({"rule_files": rules, "evaluation_interval": "10m", "tests": tests})
    )
    output("promtool", "check", "config", ROOT / "deploy/prometheus/prometheus.yml")
    output("promtool", "test", "rules", tmp_path / "tests.yml")


def test_the_deployed_configuration_fills_every_panel(tmp_path, demur, chat, vllm, postgres, redis, monkeypatch):
    """The same services as plain processes, from the same file, with the model that an operator would add."""
    prometheus_program = need_program("prometheus")
    records = [
        each | {"samples": [], "surrogates": {"open": each["surrogates"]["llama"]}} for each in make_records(900)
    ]
    demur(
        "fit",
        write_lines(tmp_path / "records.jsonl", records),
        "--model",
        "main",
        "--max-error",
        0.2,
        "--out",
        "policy.json",
    )
    config = tmp_path / "demur.toml"
    config.write_text(f"""{(ROOT / "deploy/config/demur.toml").read_text()}
        [destinations.stream]
        kind = "redis_stream"
        [models.main]
        provider = "openai"
        base_url = "{chat.url}/v1"
        policy = "policy.json"
        audit_share = 1
        destinations = ["stream"]
        guarantee = {{max_error = 0.2}}
        """)
    environment = {
        "DEMUR_CONFIG": config,
        "DEMUR_DATABASE_URL": postgres.new_database(),
        "DEMUR_REDIS_URL": redis.url,
        "DEMUR_SURROGATES__OPEN__URL": vllm.url,
        "DEMUR_SURROGATES__OPEN__MODEL": SMALL_MODEL,
        "DEMUR_CHECKERS__NLI__URL": f"http://127.0.0.1:{free_port()}",  # no request here has passages to check
        "SCORE_KEY": "score",
        "REVIEW_KEY": "review",
        "VLLM_API_KEY": "vllm",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    gateway, worker, prometheus = (f"127.0.0.1:{free_port()}" for _ in range(3))
    targets = {"targets": [gateway, worker, vllm.url.removeprefix("http://")]}
    scraping = {
        "global": {"scrape_interval": "1s"},
        "scrape_configs": [{"job_name": "all", "static_configs": [targets]}],
    }
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(scraping))

    dashboard = json.loads((ROOT / "deploy/grafana/dashboards/demur.json").read_text())
    assert dashboard["panels"][0]["title"] == "Abstention rate"
    empty = {target["expr"] for panel in dashboard["panels"] for target in panel["targets"]}
    # These have a value only while something is amiss, as test_promise_life.py shows.
    empty = {each for each in empty if not re.search("errors_rose_at|calls_to_approve", each)}

    def has_numbers(expression):
        query = expression.replace("$model", "main").replace("$__rate_interval", "1m")
        series = httpx.get(f"http://{prometheus}/api/v1/query", params={"query": query}).json()["data"]["result"]
        return any(each["value"][1] != "NaN" for each in series)

    quiet = {"stderr": subprocess.DEVNULL}
    with (
        running([*DEMUR, "serve", "--port", gateway[10:], "--workers", 2], f"http://{gateway}/healthz", **quiet),
        running([*WORKER, "--port", worker[10:], "--monitor-interval", 0.5], f"http://{worker}", **quiet),
        running(
            [
                prometheus_program,
                "--config.file=prometheus.yml",
                "--storage.tsdb.path=series",
                f"--web.listen-address={prometheus}",
            ],
            f"http://{prometheus}/-/ready",
            **quiet,
        ),
        Gateway(base_url=f"http://{gateway}", headers={"Authorization": "Bearer score"}) as application,
        Gateway(base_url=f"http://{gateway}", headers={"Authorization": "Bearer review"}) as reviewer,
    ):
        for round_number in range(200):
            items = [{**GASES, "question": f"#{round_number}", "model": "main", "answer": answer} for answer in "CCA"]
            items.append(items[0] | {"threshold": 0.01})  # which the promise does not cover
            application.call("/score/batch", {"items": items})
            for item in iter(reviewer.claim, None):
                reviewer.label(item, gold="C")
            if not (empty := {each for each in empty if not has_numbers(each)}):
                break
            time.sleep(0.2)
    assert empty == set()
