"""Runs Towline from a clone, in an environment of its own (.venv). It needs only Python 3.11 or later.

python3 run.py try          or any other towline command
python3 run.py test [...]   install what the tests need, and run pytest
python3 run.py bench [...]  install the peers, and run the benchmark
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TOOLS = ROOT / ".tools"
# Without stealing, one worker would get all the browser tests.
PYTEST = ["pytest", "-n", "3", "--dist", "worksteal"]

# Each program, and the Debian package that has it.
TEST_TOOLS = {
    "chromium": "chromium",
    "chromedriver": "chromium-driver",
    "firefox-esr": "firefox-esr",
    "nginx": "nginx-light",
    "microsocks": "microsocks",
    "tinyproxy": "tinyproxy-bin",
    "ip": "iproute2",
    "Xvfb": "xvfb",
    "ffmpeg": "ffmpeg",
    "sshd": "openssh-server",
    "vsftpd": "vsftpd",
    "zip": "zip",
    "gio": "libglib2.0-bin",
}
# Debian starts these for the whole network. The tests start their own, on loopback.
SERVICES = {"nginx-light": "nginx", "openssh-server": "ssh", "vsftpd": "vsftpd"}
# Debian has no geckodriver, and its 7-Zip cannot open RAR.
CONDA_TOOLS = {"geckodriver": "geckodriver", "7zz": "7zip"}
BENCH_TOOLS = TEST_TOOLS | {"aria2c": "aria2", "axel": "axel", "curl": "curl"}


def call(*command: object) -> None:
    if code := subprocess.call([str(part) for part in command], cwd=ROOT, stdout=sys.stderr):
        sys.exit(code)


def make_environment() -> None:
    """Also after a first try that was interrupted, or once the Python that it linked to is gone."""
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, clear=True, symlinks=os.name != "nt")
    has_pip = subprocess.call([PYTHON, "-c", "import pip"], stderr=subprocess.DEVNULL) == 0
    if not has_pip and subprocess.call([PYTHON, "-m", "ensurepip", "--default-pip"], stdout=subprocess.DEVNULL):
        sys.exit("This Python cannot set up pip. On Debian and Ubuntu, run `sudo apt install python3-venv` first.")


def install(lock: str) -> None:
    # The environment holds the clone's path, so a clone that was moved is installed again.
    inputs = (ROOT / lock).read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    wanted = hashlib.sha256(inputs).hexdigest()
    stamp = ENVIRONMENT / f"{lock}.installed"
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing Towline in {ENVIRONMENT} ...", file=sys.stderr)
    make_environment()
    pip = (PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    # Most of what is installed is never imported, and Python compiles the rest on first use.
    call(*pip, "--no-deps", "--requirement", lock, *(["--no-compile"] if os.environ.get("CI") else []))
    call(*pip, "--no-deps", "--editable", ".")
    call(PYTHON, "-m", "compileall", "-q", "engine", "host")
    stamp.write_text(wanted)


def install_tools(tools: dict[str, str]) -> None:
    missing = [package for program, package in tools.items() if not shutil.which(program)]
    if not missing:
        return
    sudo = [] if os.name == "nt" or os.geteuid() == 0 else ["sudo"]
    if shutil.which("apt-get") and all(map(shutil.which, sudo)):
        apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        add = [*apt, "install", "-y", "--no-install-recommends", *missing]
        if subprocess.call([*apt, "update"]) == 0 and subprocess.call(add, stdout=subprocess.DEVNULL) == 0:
            started = [SERVICES[package] for package in missing if package in SERVICES]
            if started and os.path.isdir("/run/systemd/system"):
                subprocess.call([*sudo, "systemctl", "disable", "--now", *started])
            return
    print(f"Not installed: {', '.join(missing)}. What needs them is skipped, or fails in CI.", file=sys.stderr)


def install_conda_tools() -> None:
    for program, package in CONDA_TOOLS.items():
        programs = TOOLS / package / "bin"
        if not (programs / program).exists() and shutil.which("micromamba"):
            subprocess.call(["micromamba", "create", "-q", "-y", "-p", programs.parent, "-c", "conda-forge", package])
        os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
        if not shutil.which(program):
            print(f"Not installed: {package}. What needs it is skipped, or fails in CI.", file=sys.stderr)


def install_node_packages() -> None:
    """The accessibility tests run axe-core."""
    if not (ROOT / "node_modules" / "axe-core").exists() and (npm := shutil.which("npm")):
        call(npm, "ci", "--no-audit", "--no-fund")


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Towline needs Python 3.11 or later.")
    command, *rest = sys.argv[1:] or ["--help"]
    if command in ("test", "bench"):
        os.environ["PATH"] += os.pathsep + "/usr/sbin"
        with ThreadPoolExecutor() as pool:
            steps = [
                pool.submit(install, "requirements-dev.lock"),
                pool.submit(install_tools, TEST_TOOLS if command == "test" else BENCH_TOOLS),
                pool.submit(install_conda_tools),
                pool.submit(install_node_packages),
            ]
        for step in steps:
            step.result()
        os.chdir(ROOT)
        arguments = ["-m", *(PYTEST if command == "test" else ["tests.bench"]), *rest]
    else:
        install("requirements.lock")
        arguments = ["-P", "-m", "towline_host", command, *rest]
    if os.name == "nt":
        sys.exit(subprocess.call([PYTHON, *arguments]))
    os.execv(PYTHON, [PYTHON, *arguments])


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        sys.exit(f"Cannot set up {ENVIRONMENT}: {error}")
