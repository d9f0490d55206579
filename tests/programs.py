"""The real programs that tests run. `python -m tests.programs` fetches those that are missing, without root."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TOOLS = Path(__file__).parents[1] / ".tools"
BROWSER = TOOLS / "browser"
NODE = TOOLS / "node"
# Programs that call Demur have environments of their own, as their requirements clash with Demur's and each other's.
# By the name that each is imported under: its environment, and what to install.
CLIENTS = {
    "litellm": ("litellm", "litellm[proxy]==1.108.22"),
    "langfuse": ("litellm", "langfuse==5.3.0"),
    "agents": ("clients", "openai-agents==0.30.0"),
    "langchain_openai": ("clients", "langchain-openai==1.8.11"),
    "llama_index": ("clients", "llama-index-llms-openai==0.9.1 llama-index-embeddings-openai==0.8.0"),
    "pydantic_ai": ("clients", "pydantic-ai-slim[openai]==2.85.0"),
}
NODE_PACKAGES = ("openai@6",)

CONDA_PACKAGES = {
    "initdb": "postgresql",
    "redis-server": "redis-server",
    "prometheus": "prometheus",
    "llama-server": "llama.cpp=*=cpu*",
    "docker-compose": "docker-compose",
    "kubectl": "kubernetes-client",
}


def find(program):
    """The machine's own copy comes before a fetched one. Debian keeps PostgreSQL's programs off the PATH."""
    postgres = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [os.environ.get("PATH", ""), *postgres, TOOLS / "bin", BROWSER]
    return shutil.which(program, path=os.pathsep.join(map(str, folders)))


def find_browser():
    return find("chromium") or find("chromium-browser")


def find_client(package):
    """The Python of its environment, if that has this package."""
    folder = TOOLS / CLIENTS[package][0]
    return folder / "bin" / "python" if any(folder.glob(f"lib/*/site-packages/{package}")) else None


def find_node_modules():
    return NODE / "node_modules" if find("node") and (NODE / "node_modules" / "openai").is_dir() else None


def succeeds(*command, **options):
    return subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, **options).returncode == 0


def fetch_from_conda_forge():
    missing = [package for program, package in CONDA_PACKAGES.items() if not find(program)]
    installer = find("micromamba") or find("mamba") or find("conda")
    if missing and not installer:
        print(f"Install micromamba to have these fetched: {', '.join(missing)}")
        return
    for package in missing:  # one at a time, as a platform may lack some
        print(f"Fetching {package} into {TOOLS.name}", flush=True)
        action = "install" if (TOOLS / "conda-meta").is_dir() else "create"
        channel = ["--override-channels", "--channel", "conda-forge"]
        succeeds(installer, action, "--yes", "--quiet", "--prefix", TOOLS, *channel, package)


def unpack_debians_browser():
    """Given folders of its own, apt downloads a package, and what it needs, for any user."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("lists", "archives"):
            Path(scratch, name, "partial").mkdir(parents=True)
        settings = [f"Dir::State::Lists={scratch}/lists", f"Dir::Cache={scratch}", "Debug::NoLocking=true"]
        apt = ["apt-get", "--quiet", "--yes", *(f"--option={each}" for each in settings)]
        download = [*apt, "install", "--download-only", "--no-install-recommends", "chromium", "fonts-dejavu-core"]
        if not (succeeds(*apt, "update") and succeeds(*download)):
            return
        for package in Path(scratch, "archives").glob("*.deb"):
            succeeds("dpkg-deb", "--extract", package, BROWSER)
    (BROWSER / "fonts.conf").write_text(
        '<fontconfig><dir prefix="relative">usr/share/fonts</dir><dir>/usr/share/fonts</dir></fontconfig>'
    )
    libraries = {each.parent for each in BROWSER.glob("**/lib*.so*")}
    variables = {"LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries)), "FONTCONFIG_FILE": BROWSER / "fonts.conf"}
    write_launcher(
        "env", *(f"{name}={value}" for name, value in variables.items()), BROWSER / "usr/lib/chromium/chromium"
    )


def download_playwrights_browser():
    from playwright.sync_api import sync_playwright

    if succeeds(sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"):
        with sync_playwright() as playwright:
            write_launcher(playwright.chromium.executable_path)


def write_launcher(*command):
    launcher = BROWSER / "chromium"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    launcher.chmod(0o755)


def fetch_browser():
    if find_browser():
        return
    print("Fetching Chromium", flush=True)
    BROWSER.mkdir(parents=True, exist_ok=True)
    if sys.platform == "linux" and platform.freedesktop_os_release()["ID"] == "debian":
        unpack_debians_browser()
    else:
        download_playwrights_browser()


def fetch_clients():
    for name in sorted({name for package, (name, _) in CLIENTS.items() if not find_client(package)}):
        wanted = [each for its_name, listed in CLIENTS.values() if its_name == name for each in listed.split()]
        print(f"Fetching {', '.join(wanted)}", flush=True)
        if succeeds(sys.executable, "-m", "venv", TOOLS / name):
            succeeds(TOOLS / name / "bin" / "python", "-m", "pip", "install", "--no-compile", *wanted)
    if not find_node_modules() and (npm := find("npm")):
        print("Fetching OpenAI's JavaScript SDK", flush=True)
        NODE.mkdir(parents=True, exist_ok=True)
        succeeds(npm, "install", "--prefix", NODE, "--no-audit", "--no-fund", *NODE_PACKAGES)


if __name__ == "__main__":
    fetch_from_conda_forge()
    fetch_browser()
    fetch_clients()
