"""Installs the package as users do, outside the checkout. `tools/sdk/python test-install` runs this file."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from drawings import SHOWN, awkward_egraph, texts_of
from support import DAEMON, PROJECT, ROOT, promised_output, readme_examples

import knaster

WITHOUT_THE_CHECKOUT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
IN_OLDEST = (ROOT / "dev", "-e", "sdk-python.oldest")


def run(*command: object, folder: Path, environment: dict[str, str] = WITHOUT_THE_CHECKOUT) -> str:
    ran = subprocess.run(list(map(str, command)), cwd=folder, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def install(folder: Path, requirement: object) -> None:
    run(sys.executable, "-m", "venv", "--without-pip", "venv", folder=folder)
    pip = (Path(os.environ["CONDA_PREFIX"], "bin/python"), "-m", "pip", "--python", "venv")
    run(*pip, "install", "--no-compile", requirement, folder=folder)


def check_quick_start(folder: Path, environment: dict[str, str]) -> None:
    quick_start = readme_examples()[0]
    printed = run(folder / "venv/bin/python", "-c", quick_start, folder=folder, environment=environment)
    assert printed.splitlines() == promised_output(quick_start) != []
    assert list(folder.glob("venv/lib/*/site-packages/knaster/py.typed"))


@pytest.fixture(scope="module")
def packages(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("packages")
    run(ROOT / "tools/sdk/python", "package", folder, folder=folder)
    return folder


@pytest.mark.parametrize("pattern", ["*-any.whl", "*.tar.gz"])
def test_a_package(packages: Path, tmp_path: Path, pattern: str) -> None:
    install(tmp_path, *packages.glob(pattern))
    check_quick_start(tmp_path, {"PATH": str(DAEMON.parent)})


def test_a_git_url(tmp_path: Path) -> None:
    repository = tmp_path / "repository"
    shutil.copytree(PROJECT, repository / "client/python")
    shutil.copy(ROOT / ".gitignore", repository)
    author = ("-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false")
    for step in (("init",), ("add", "."), (*author, "commit", "--message=Add the client")):
        run("git", *step, folder=repository)
    install(tmp_path, f"git+file://{repository}#subdirectory=client/python")
    shutil.rmtree(repository)
    check_quick_start(tmp_path, {"PATH": str(DAEMON.parent)})


def test_the_platform_wheel_needs_nothing_else(tmp_path: Path) -> None:
    run(ROOT / "tools/sdk/python", "package", "packages", os.environ["KNASTER_TEST_TREE"], folder=tmp_path)
    (wheel,) = tmp_path.glob("packages/*manylinux*.whl")
    with zipfile.ZipFile(wheel) as archive:
        bundled = [Path(name).parts[2:] for name in archive.namelist() if name.startswith("knaster/_tree/")]
    assert {parts[0] for parts in bundled} == {"bin", "lib", "LICENSE", "licenses"}
    assert not {"libknaster_client.so", "cmake"} & {parts[1] for parts in bundled if parts[0] == "lib"}
    install(tmp_path, wheel)
    check_quick_start(tmp_path, {"PATH": ""})
    compile_saxpy = ("--backend", "cpu", "compile", ROOT / "examples/saxpy.txtpb", "--ptx")
    assert ".entry" in run("venv/bin/knaster", *compile_saxpy, folder=tmp_path, environment={})
    assert knaster.__version__ in run("venv/bin/knasterd", "--version", folder=tmp_path, environment={})


def test_the_oldest_python_and_libraries_pass_the_tests(packages: Path, tmp_path: Path) -> None:
    (wheel,) = packages.glob("*-any.whl")
    run(*IN_OLDEST, "python", "-m", "venv", "--without-pip", tmp_path / "venv", folder=tmp_path)
    # Only the requirements of a project count as direct, and so get their lowest versions.
    lowest = ("--resolution", "lowest-direct", "--all-extras", "--requirements", PROJECT / "pyproject.toml")
    run("uv", "pip", "install", "--python", "venv", *lowest, f"pytest=={pytest.__version__}", wheel, folder=tmp_path)
    installed = run("uv", "pip", "freeze", "--python", "venv", folder=tmp_path).split()
    for name in ("grpcio", "numpy", "protobuf"):
        (pin,) = (line for line in installed if line.startswith(f"{name}=="))
        assert pin.replace("==", ">=") in (PROJECT / "pyproject.toml").read_text()
    run("venv/bin/python", "-m", "pytest", PROJECT / "tests", folder=tmp_path)


def test_graphviz_shows_names_as_they_are(tmp_path: Path) -> None:
    (tmp_path / "egraph.dot").write_text(awkward_egraph().to_dot(), encoding="utf-8")
    assert sorted(texts_of(run(*IN_OLDEST, "dot", "-Tsvg", "egraph.dot", folder=tmp_path))) == sorted(SHOWN * 2)
