"""A real ipykernel, started from its kernelspec, in an environment of each kind of Python."""

import pytest

CLIENT = """import sys
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel(kernel_name=sys.argv[1], startup_timeout=300)
code = "import sys, six; print(sys.prefix, six.__file__.startswith(sys.prefix))"
client.execute_interactive(code, timeout=300)
client.stop_channels()
manager.shutdown_kernel(now=True)
"""


@pytest.fixture(scope="module")
def jupyter(researcher):
    """The Python of a Jupyter that has no kernel of its own."""
    researcher("install", "jupyter-client", "--prefix", "jupyter", "--lock", "jupyter.lock", "--cpu")
    return researcher.cwd / "jupyter/bin/python"


@pytest.mark.runs("envd install ipykernel", "envd run python -m ipykernel install --user --name snake")
@pytest.mark.parametrize(("name", "python"), [("machine", "/usr/bin/python3"), ("conda", "3.9")])
def test_a_kernel_starts_and_runs_in_the_environment(researcher, jupyter, name, python):
    prefix = researcher.cwd / f"{name} env"
    researcher(
        "install", "ipykernel", "six", "--python", python, "--prefix", prefix, "--lock", f"{name}.lock"
    )
    assert ("home =" in (prefix / "pyvenv.cfg").read_text()) == (name == "machine")
    researcher("run", "--prefix", prefix, "python", "-m", "ipykernel", "install", "--user", "--name", name)
    assert researcher.execute(jupyter, "-c", CLIENT, name).stdout == f"{prefix} True\n"
    assert researcher.execute(prefix / "bin/python", "-c", CLIENT, "python3").stdout == f"{prefix} True\n"
