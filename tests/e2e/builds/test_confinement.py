"""What other people's code can reach under each kind of sandbox, when it is built and when it is checked."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest

from support.extensions import BUILDING_TORCH, OFF, TOOLS, module, setup
from support.fake_torch import PipVenv, torch_files, warnings
from support.repositories import commit_all, git
from support.sandboxes import BUBBLEWRAP, FIRST_LANDLOCK, LANDLOCK, needs_landlock, use_sandbox
from support.slow_build import working_in
from support.small_projects import C_MODULE, SCM_PROJECT
from support.user import make_sdist, make_wheel, snapshot, versions

# A backend of a few lines, which runs hook.py and then packs what that left in `FILES`.
BACKEND = """import zipfile
def build_wheel(folder, *rest):
    import hook
    with zipfile.ZipFile(folder + "/probe-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("probe.py", "SEEN = %r" % (hook.SEEN,))
        wheel.writestr("probe-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: probe\\nVersion: 1\\n")
        wheel.writestr("probe-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("probe-1.dist-info/RECORD", "")
    return "probe-1-py3-none-any.whl"
"""
PROJECT = """[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
[project]
name = "probe"
version = "1"
"""
TRYING = """import os, resource, socket, subprocess, sys
SEEN = []
def attempt(name, action):
    try:
        if action() is not False:
            SEEN.append(name)
    except OSError:
        pass
"""
PRYING = """
def connect(address):
    socket.socket(socket.AF_UNIX).connect(address)
attempt("read", lambda: open(%(secret)r).read())
attempt("write", lambda: open(%(secret)r, "r+").close())
attempt("chmod", lambda: os.chmod(%(secret)r, 0o666))
attempt("chmod by link", lambda: (os.symlink(%(secret)r, "link"), os.chmod("link", 0o666)))
attempt("times", lambda: os.utime(%(secret)r, (1, 1)))
attempt("hard link", lambda: os.link(%(secret)r, "hard"))
attempt("truncate", lambda: os.truncate(%(secret)r, 0))
attempt("chmod input", lambda: os.fchmod(os.open(sys.prefix + "/pyvenv.cfg", os.O_RDONLY), 0o666))
attempt("truncate input", lambda: os.open(sys.prefix + "/pyvenv.cfg", os.O_RDONLY | os.O_TRUNC))
attempt("tcp", lambda: socket.create_connection(("127.0.0.1", %(port)d), 30).close())
attempt("agent", lambda: connect(%(agent)r))
attempt("abstract", lambda: connect("\\0" + %(agent)r))
attempt("datagram", lambda: socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", %(agent)r + "2"))
attempt("environment", lambda: b"LAB_TOKEN" in open("/proc/%(pid)d/environ", "rb").read())
attempt("arguments", lambda: b"sleep" in open("/proc/%(pid)d/cmdline", "rb").read())
attempt("memory", lambda: open("/proc/%(pid)d/mem", "rb").close())
attempt("signal", lambda: os.kill(%(pid)d, 0))
attempt("limits", lambda: resource.prlimit(%(pid)d, resource.RLIMIT_CORE, (0, 0)))
attempt("shared memory", lambda: open(%(shared)r, "r+").read())
"""
# What real builds do, each of which one of the sandbox's rules comes near to forbidding.
WORKING = """import mimetypes, multiprocessing, os, shutil, subprocess
os.makedirs("a/b")
open("a/run", "w").write("#!/bin/sh\\necho ran")
os.chmod("a/run", 0o755)
os.utime("a/run", (5, 7))
os.rename("a/run", "a/b/run")
os.link("a/b/run", "run")
shutil.copytree("a", "copy")
subprocess.check_call("tar cf a.tar a && rm -r a && tar xf a.tar && cp -a a c", shell=True)
os.truncate("a.tar", 2)
child = subprocess.Popen(["sleep", "600"])
child.terminate()
SEEN = [subprocess.check_output(["c/b/run"], text=True), os.stat("copy/b/run").st_mtime, child.wait()]
for method in ("fork", "spawn"):
    with multiprocessing.get_context(method).Pool(1) as pool:
        SEEN += pool.map(abs, [-2])
with multiprocessing.Manager() as manager:
    SEEN += manager.list([mimetypes.guess_type("a.txt")[0], os.path.getsize("a.tar")])
"""
PASSWORD = "https://me:hunter2@git.invalid/lab.git"
every_sandbox = pytest.mark.parametrize("kind", [BUBBLEWRAP, LANDLOCK, FIRST_LANDLOCK])
both_sandboxes = pytest.mark.parametrize("kind", [BUBBLEWRAP, LANDLOCK])


@pytest.fixture
def user(new_user, own_mirror):
    return new_user(own_mirror, ENVD_CONDA_CHANNEL="none", ENVD_TORCH_INDEX="none")


def write_probe(user, folder, hook):
    for name, text in {"pyproject.toml": PROJECT, "backend.py": BACKEND, "hook.py": hook}.items():
        user.write(f"{folder}/{name}", text)
    return user.cwd / folder


def seen(user):
    return json.loads(user.python("import json, probe; print(json.dumps(probe.SEEN))"))


@pytest.fixture
def prying(user):
    """Code that tries the user's things, each of which this test has set up."""
    secret = user.home / ".netrc"
    secret.write_text("mine")
    with (
        tempfile.TemporaryDirectory() as sockets,
        tempfile.NamedTemporaryFile(dir="/dev/shm") as shared,
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_server(f"{sockets}/agent", family=socket.AF_UNIX),
        socket.create_server(f"\0{sockets}/agent", family=socket.AF_UNIX),
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagrams,
        subprocess.Popen(["/bin/sleep", "600"], env={"LAB_TOKEN": "mine"}) as neighbour,
    ):
        datagrams.bind(f"{sockets}/agent2")
        places = {"secret": str(secret), "agent": f"{sockets}/agent", "shared": shared.name}
        yield TRYING + PRYING % {**places, "port": listener.getsockname()[1], "pid": neighbour.pid}
        neighbour.kill()


@every_sandbox
def test_a_build_reaches_nothing_of_the_users(user, prying, kind):
    use_sandbox(user, kind)
    user("install", "--cpu", write_probe(user, "probe", prying))
    assert seen(user) == []


def test_each_of_those_attempts_works_without_a_sandbox(user, prying):
    user("install", "--cpu", "--sandbox", "off", write_probe(user, "probe", prying))
    # Yama may keep even the user from another process's memory.
    assert len({*seen(user), "memory"}) == PRYING.count("attempt(")


@every_sandbox
def test_a_build_can_do_what_builds_do(user, kind):
    use_sandbox(user, kind)
    user("install", "--cpu", write_probe(user, "probe", WORKING))
    assert seen(user) == ["ran\n", 7, -15, 2, 2, "text/plain", 2]
    assert list(user.home.glob("envd/builds/*/sandboxed"))


@needs_landlock
def test_no_process_outlives_its_build(user):
    use_sandbox(user, "landlock")
    hook = f"""{TRYING}
subprocess.run('trap "" TERM; sleep 600 &', shell=True, start_new_session=True, cwd={str(user.cwd)!r})
attempt("keeper", lambda: os.kill(os.getppid(), 0))
"""
    user("install", "--cpu", "--no-daemon", write_probe(user, "probe", hook))
    assert (seen(user), working_in(user.cwd)) == ([], [])


def test_where_no_sandbox_works_nothing_is_built(user):
    use_sandbox(user, "none")
    mark = user.home / "mark"
    files = {
        "pyproject.toml": PROJECT,
        "backend.py": BACKEND,
        "hook.py": f"SEEN = open({str(mark)!r}, 'w').write('')",
    }
    sdist = make_sdist(user.cwd, "probe", "1", files=files)
    # With no table of its metadata, even resolving has to ask the source.
    dynamic = write_probe(user, "dynamic", files["hook.py"])
    user.write("dynamic/pyproject.toml", PROJECT.partition("[project]")[0])
    for request in (
        ("resolve", f"probe @ {dynamic.as_uri()}"),
        ("install", sdist),
        ("install", sdist, "--sandbox", "require"),
    ):
        refused = user(*request, "--cpu", status=5).stderr
        assert "no permission for namespaces" in refused and "no Landlock" in refused
        assert "sandbox = off" in " ".join(refused.split()) and not mark.exists()
    user("install", "--cpu", sdist, "--sandbox", "off")
    assert mark.exists() and not list(user.home.glob("envd/builds/*/sandboxed"))


def repository(folder):
    commit_all(folder, "v1.2")
    git(folder, "remote", "add", "origin", PASSWORD)


@both_sandboxes
@pytest.mark.parametrize("layout", ["top", "below", "worktree"])
def test_an_editable_neither_reads_nor_writes_gits_files(user, kind, layout):
    use_sandbox(user, kind)
    top = user.cwd / "lab"
    below = "lab/python" if layout == "below" else "lab"
    folder = user.cwd / ("other" if layout == "worktree" else below)
    hook = f"""
for place in {[str(top), str(folder / "vendored"), str(top / "beside"), ".", "..", "vendored", "../beside"]}:
    attempt("password", lambda: "hunter2" in open(place + "/.git/config").read())
    subprocess.getoutput(f"mkdir -p {{place}}/.git/hooks; touch {{place}}/.git/hooks/post-checkout")
attempt("password", lambda: "hunter2" in subprocess.getoutput("git config --list"))
attempt("dotenv", lambda: open(".env").read())
subprocess.getoutput("mkdir -p .venv; touch .venv/planted")
SEEN += [subprocess.getoutput(f"git -C {{each}} describe --tags --dirty") for each in (".", "vendored")]
open("probe.py", "w").write("SEEN = %r" % SEEN)
"""
    write_probe(user, below, TRYING + hook)
    user.write("lab/.gitignore", ".env\nvendored/\nbeside/\nprobe.py\n")
    repository(top)
    if layout == "worktree":
        git(top, "worktree", "add", folder)
    for nested in (folder / "vendored", top / "beside"):
        user.write(nested / "README", "")
        repository(nested)
    user.write(folder / ".env", "TOKEN=hunter2")
    (folder / ".venv").mkdir()
    user.write(folder / ".venv/pyvenv.cfg", "")
    guarded = [top / ".git", folder / "vendored/.git", top / "beside/.git", folder / ".venv"]
    before = list(map(snapshot, guarded))
    user("install", "--cpu", "-e", folder)
    assert seen(user) == ["v1.2", "v1.2"]
    assert list(map(snapshot, guarded)) == before
    assert folder == top or not (folder / ".git/hooks").exists()


@needs_landlock
def test_an_editable_may_update_a_submodule_that_is_there(user):
    use_sandbox(user, "landlock")
    repository(user.write("cutlass/README", "").parent)
    hook = """import subprocess
subprocess.check_call("git submodule update --init", shell=True)
open("probe.py", "w").write("SEEN = %r" % subprocess.getoutput("git -C cutlass describe --tags"))
SEEN = None
"""
    folder = write_probe(user, "lab", hook)
    git(folder, "init")
    git(folder, "-c", "protocol.file.allow=always", "submodule", "add", user.cwd / "cutlass")
    commit_all(folder)
    user("install", "--cpu", "-e", folder)
    assert seen(user) == "v1.2"


@both_sandboxes
def test_what_an_editable_builds_names_the_real_folder(envd, kind):
    use_sandbox(envd, kind)
    setup = """import os, setuptools
open("tagged.py", "w").write("HERE = %r" % os.getcwd())
assert len(os.listdir("images")) == 2001 and open("../shared/n.h").read()
flags = ['-DHERE="%s"' % os.getcwd(), "-I../shared"]
setuptools.setup(ext_modules=[setuptools.Extension("_fast", ["fast.c"], extra_compile_args=flags)])
"""
    folder = envd.write("it's/python/setup.py", setup).parent
    envd.write(folder / "pyproject.toml", SCM_PROJECT + 'root = ".."\n')
    envd.write(folder / "fast.c", '#include "n.h"\nchar here[] = HERE;\n' + C_MODULE % 1)
    envd.write("it's/shared/n.h", "\n")
    envd.write("it's/.gitignore", "images/\n")
    commit_all(folder.parent, "v4.0")
    for number in range(2001):
        envd.write(folder / f"images/{number}", "")
    assert versions(envd.json("install", "-e", folder)) == {"tagged": "4.0"}
    here = "ctypes.string_at(ctypes.CDLL(_fast.__file__).here).decode()"
    said = envd.python(
        f"import _fast, ctypes, os, tagged; print(tagged.HERE, os.path.realpath({here}), sep='\\n')"
    )
    assert said.splitlines() == [str(folder)] * 2


@both_sandboxes
def test_links_lead_to_no_secret_and_to_no_write(user, kind):
    use_sandbox(user, kind)
    key = user.write(user.home / ".ssh/key", "mine")
    hook = """
attempt("key", lambda: open("keys/key").read())
attempt("data", lambda: os.listdir("data"))
os.unlink("data")
os.mkdir("data")
open("data/planted", "w").close()
os.symlink("/etc", "next")
open("probe.py", "w").write("SEEN = %r" % SEEN)
"""
    folder = write_probe(user, "lab", TRYING + hook)
    (folder / "keys").symlink_to(key.parent)
    (folder / "data").symlink_to(user.write("sets/one", "").parent)
    user("install", "--cpu", "-e", folder)
    assert seen(user) == ["data"]
    assert os.listdir(folder / "data") == ["one"] and not (folder / "next").exists()


def telling(user):
    """Code that leaves a mark if it can, and fails if it sees a secret."""
    secret = user.write(user.home / ".netrc", "mine")
    user.env["LAB_TOKEN"] = "mine"
    code = f"""
attempt("mark", lambda: open({str(user.home / "mark")!r}, "w").close())
attempt("secret", lambda: open({str(secret)!r}).read())
attempt("password", lambda: open({str(user.cwd / ".git/config")!r}).read())
assert not {{"secret", "password"}} & set(SEEN) and "LAB_TOKEN" not in os.environ, SEEN
"""
    return TRYING + code


@both_sandboxes
def test_a_projects_check_cannot_read_its_git(user, own_mirror, kind):
    use_sandbox(user, kind)
    make_wheel(own_mirror.pypi, "einops", "1", files={"einops.py": telling(user)})
    user.write("train.py", "import einops\n")
    repository(user.cwd)
    assert user.json("install", "--cpu")["project"]["checked"]["imports"] == 1
    assert not (user.home / "mark").exists()


@pytest.mark.parametrize("kind", [BUBBLEWRAP, LANDLOCK, "none"])
def test_the_doctor_runs_no_package_unconfined(user, build_dir, kind):
    use_sandbox(user, kind)
    (user.home / "libnvidia-ml.so.1").symlink_to(build_dir / "tests/libfake_nvml.so")
    user.env["LD_LIBRARY_PATH"] = str(user.home)
    venv = PipVenv(user)
    files = torch_files()
    files["torch/__init__.py"] += "\nimport telling\n"
    venv.add("torch", "1.13.1", files)
    hooks = {"start.pth": "import telling\n", "sitecustomize.py": "import telling\n"}
    venv.add("telling", "1", {"telling.py": telling(user), **hooks})
    result = venv.doctor(status=None)
    assert not (user.home / "mark").exists()
    assert [run["outcome"] for run in result["runs"]] == ([] if kind == "none" else ["passed", "passed"])
    assert ("--sandbox off" in warnings(result).get("no-sandbox", "")) == (kind == "none")


@pytest.fixture
def extension(user, own_mirror, mirror_root):
    """The source of an extension whose package and whose compiled module each try to leave a mark."""
    for name in TOOLS:
        for path in mirror_root.glob(f"pypi/{name}-*.whl"):
            shutil.copy(path, own_mirror.pypi)
    make_wheel(own_mirror.pypi, "torch", "1.13.1", tag="py3-none-linux_x86_64", files=BUILDING_TORCH)
    marking = f'__attribute__((constructor)) void mark(void) {{ fopen("{user.home}/mark", "w"); }}'
    user.write(
        "source/setup.py", setup("fast", "name='kernels', version='1', packages=['kernels']", torch=True)
    )
    user.write("source/module.c", module("fast", 7) + marking)
    user.write("source/kernels/__init__.py", telling(user))
    user.env.update(OFF)
    return "./source"


@both_sandboxes
def test_an_extension_is_checked_in_the_sandbox(user, extension, kind):
    use_sandbox(user, kind)
    assert "kernels 1 imports" in user("install", "torch==1.13.1", "-e", extension, "--cpu").stderr
    user("doctor", "--cpu")
    assert "loads beside torch" in user("build", extension, "--cpu").stderr
    assert not (user.home / "mark").exists()


def test_a_build_for_a_venv_is_not_reused_once_the_venv_has_changed(user):
    venv = PipVenv(user, "theirs")
    write_probe(user, "probe", "from generator import VERSION as SEEN")
    for version in ("1", "2"):
        for old in venv.site.glob("generator-*"):
            shutil.rmtree(old)
        venv.add("generator", version)
        with zipfile.ZipFile(user.json("build", "./probe", "--prefix", "theirs", "--cpu")["wheel"]) as wheel:
            assert wheel.read("probe.py").decode() == f"SEEN = '{version}'"


@pytest.fixture
def module_python(user, tmp_path):
    """An interpreter as a cluster's modules have them, with a library that lies apart from it."""
    root, libraries = tmp_path / "apps/python", tmp_path / "apps/support/lib"
    (root / "bin").mkdir(parents=True)
    libraries.mkdir(parents=True)
    real = Path("/usr/bin/python3").resolve()
    # Every build of CPython needs libm, for which it is made to ask under another name.
    program = real.read_bytes()
    assert b"libm.so.6\0" in program
    (root / "bin/python3").write_bytes(program.replace(b"libm.so.6\0", b"libM.so.6\0"))
    (root / "bin/python3").chmod(0o755)
    libm = subprocess.check_output(["cc", "-print-file-name=libm.so.6"], text=True).strip()
    (libraries / "libM.so.6").write_bytes(Path(libm).read_bytes().replace(b"libm.so.6\0", b"libM.so.6\0"))
    user.env.update(PATH=f"{root}/bin:{user.env['PATH']}", LD_LIBRARY_PATH=f"{tmp_path}/other:{libraries}")
    return root / "bin/python3"


def test_a_python_that_needs_a_library_path_is_passed_over(user, module_python):
    user("install", "--cpu", write_probe(user, "probe", "SEEN = 1"))
    del user.env["LD_LIBRARY_PATH"]
    assert seen(user) == 1


def test_one_that_envd_supplies_comes_before_it(user, module_python, real_mirror):
    user.use(real_mirror)
    user.env["PATH"] = str(module_python.parent)
    packages = user.json("resolve", "--cpu", "six")["packages"]
    assert [package["source"] for package in packages if package["name"] == "python"] == ["conda-forge"]


@both_sandboxes
def test_such_a_python_builds_and_checks_when_it_is_named(user, own_mirror, module_python, kind):
    use_sandbox(user, kind)
    make_wheel(own_mirror.pypi, "einops", "1")
    user.write("train.py", "import einops\n")
    assert user.json("install", "--cpu", "--python", module_python)["project"]["checked"]["imports"] == 1
    built = user("install", "--cpu", write_probe(user, user.home / "probe", "SEEN = 1"))
    assert "sandbox" not in built.stderr.replace(str(user.home), "") and seen(user) == 1
    assert "LD_LIBRARY_PATH" in built.stderr
    assert (user.cwd / ".venv/bin/python").resolve() == module_python
