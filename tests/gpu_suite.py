"""Runs envd's detection, its self-test and a build of DCNv2 on this machine's GPU, and checks the numbers.

It needs torch, nvcc and g++, and no network. It installs nothing, and leaves only its log. The exit status is
0 if every step passed, and 1 if one did not or there is no GPU. A step that fails in the sandbox is tried
again without it, to show whether the sandbox was the cause. On a machine with a network, --pack first makes
a kit of envd's tarball, DCNv2's sdist and the build's wheels.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
import zipfile
from pathlib import Path

from support.dcn_on_cpu import RECIPE, ROOT, SOURCE
from support.gpu_kit import HOW_TO_PACK, KIT, MIRROR, TARBALL, Missing, copy_packages, pack
from support.user import HAS_BUBBLEWRAP, HAS_LANDLOCK

# envd takes the first of these that works, and does not say which.
SANDBOX = "bubblewrap" if HAS_BUBBLEWRAP else "Landlock" if HAS_LANDLOCK else "no sandbox"
SELF_TEST = ("a matmul", "a cuDNN convolution, forward and backward")
RECIPE_CHECK = "the check of dcnv2"
SOURCES_OFF = ("TORCH_INDEX", "CONDA_CHANNEL", "DEBIAN_MIRROR", "NVIDIA_REDIST", "CACHE_SERVER")
LINES_SHOWN = 12
ASK_TORCH = """
import json, sys, torch.version
gpus = ["%d.%d" % torch.cuda.get_device_capability(index) for index in range(torch.cuda.device_count())]
version = torch.version.__version__
print(json.dumps({"prefix": sys.prefix, "python": sys.executable, "torch": version, "gpus": gpus}))
"""
BUILD_FOR_CPU = (
    "import sys, support.dcn_on_cpu as dcn; dcn.build_for_cpu(sys.argv[1], sys.executable, sys.argv[2])"
)


class Failed(Exception):
    pass


class Runner:
    """Runs steps and their programs against one deadline, and prints a line for each step."""

    def __init__(self, folder, log, seconds):
        self.folder, self.log, self.seconds = folder, log, seconds
        self.start = time.monotonic()
        self.failures = []

    def run(self, *command, **variables):
        """No program gets more than half of the time, so that one that hangs leaves some for the rest."""
        limit = min(self.seconds / 2, self.start + self.seconds - time.monotonic())
        if limit <= 0:
            raise Failed("no time was left for it; see --minutes")
        command = [str(word) for word in command]
        print("$", *command, file=self.log, flush=True)
        process = subprocess.Popen(
            command,
            cwd=self.folder,
            env={**os.environ, **{name: str(value) for name, value in variables.items()}},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,
        )
        try:
            stdout, stderr = process.communicate(timeout=limit)
        except (subprocess.TimeoutExpired, KeyboardInterrupt) as reason:
            os.killpg(process.pid, signal.SIGKILL)
            stdout, stderr = process.communicate()
            print(stderr, stdout, file=self.log, flush=True)
            if isinstance(reason, KeyboardInterrupt):
                raise
            raise Failed(f"it did not end within {limit:.0f} s\n{stderr}{stdout}") from None
        print(stderr, stdout, f"(exit status {process.returncode})", file=self.log, flush=True)
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def output(self, *command, **variables):
        done = self.run(*command, **variables)
        if done.returncode:
            said = [
                line for line in (done.stderr + done.stdout).splitlines() if not line.startswith("passed")
            ]
            raise Failed("\n".join([f"exit status {done.returncode}", *said]))
        return done.stdout

    def step(self, name, action):
        """`action` gives a few words on what it saw, or raises."""
        start = time.monotonic()
        try:
            outcome, said = "passed", action()
        except (Failed, Missing, OSError) as error:
            outcome, said = "FAILED", str(error)
        except Exception:
            outcome, said = "FAILED", f"a fault of this suite\n{traceback.format_exc()}"
        first, *rest = said.splitlines()
        line = f"{outcome} {time.monotonic() - start:4.0f} s  {name}: {first}"
        print(line, *(f"    {each[:300]}" for each in rest[-LINES_SHOWN:]), sep="\n", flush=True)
        print(line, *rest, "", sep="\n", file=self.log, flush=True)
        if outcome != "passed":
            self.failures.append(name)
        return outcome == "passed"


def expect_no_causes(result):
    if not result["ok"]:
        causes = (
            (f"{each['code']}: {each['message']}", *each.get("evidence", ())) for each in result["causes"]
        )
        raise Failed("\n".join(line for cause in causes for line in cause))


def expect_passed(result, steps):
    """doctor exits with 0 when the GPU is busy or hidden too, and then nothing has run."""
    runs = result.get("runs", [])
    passed = {run["step"]: run["gpu"] for run in runs if run["outcome"] == "passed"}
    if set(steps) <= set(passed) and all(run["outcome"] in ("passed", "busy") for run in runs):
        return f"{' and '.join(steps)}, on the {passed[steps[-1]]}"
    faults = [
        f"{run['step']} {run['outcome']}: {run['detail']}" for run in runs if run["outcome"] != "passed"
    ]
    remarks = [each["message"] for each in result["causes"] + result["warnings"]]
    raise Failed("\n".join(faults or [f"it did not run: {result.get('not_run') or 'see below'}", *remarks]))


class Suite:
    def __init__(self, options, runner):
        self.options, self.runner, self.folder = options, runner, runner.folder
        self.packages, self.site = self.folder / "packages", self.folder / "site"
        self.binary = self.environment = None
        self.host = ("--gpu", options.rehearse) if options.rehearse else ()
        self.device = "cpu" if options.rehearse else "cuda"
        self.importable = self.folder / "for-cpu" if options.rehearse else self.site

    def envd(self, *arguments, **variables):
        if not self.binary:
            raise Failed("there is no envd to run")
        variables.update({f"ENVD_{name}": "none" for name in SOURCES_OFF}, ENVD_HOME=self.folder / "home")
        done = self.runner.run(self.binary, *arguments, "--json", **variables)
        try:
            return json.loads(done.stdout)
        except ValueError:
            raise Failed(f"envd gave no result, and exit status {done.returncode}\n{done.stderr}") from None

    def on_environment(self, *arguments, **variables):
        return self.envd(*arguments, "--prefix", self.environment["prefix"], *self.host, **variables)

    def python(self, *arguments, **variables):
        return self.runner.output(self.environment["python"], "-B", *arguments, **variables)

    def python_with_dcn(self, *arguments):
        if not (self.importable / "dcn_v2.py").exists():
            raise Failed("DCNv2 was not built")
        return self.python(*arguments, PYTHONPATH=self.importable)

    def find_torch(self):
        try:
            said = self.runner.output(self.options.python, "-B", "-c", ASK_TORCH)
        except (Failed, OSError) as error:
            raise Failed(
                f"{self.options.python} cannot start torch; name a Python with --python\n{error}"
            ) from None
        found = json.loads(said.splitlines()[-1])
        if not found["gpus"] and not self.options.rehearse:
            raise Failed(f"torch {found['torch']} sees no GPU; --rehearse runs the steps that need none")
        self.environment = found
        return f"{found['torch']} in {found['prefix']}, which sees {', '.join(found['gpus']) or 'no GPU'}"

    def find_envd(self):
        binary, origin = self.options.envd, "as given"
        tarball = next(KIT.glob(TARBALL), None)
        if not binary and tarball:
            (self.folder / "envd").mkdir()
            self.runner.output(
                "tar", "--no-same-owner", "--strip-components=1", "-xzf", tarball, "-C", "envd"
            )
            binary, origin = self.folder / "envd/bin/envd", f"from {KIT.relative_to(ROOT)}"
        elif not binary:
            script = '. "$1/packaging/setup.sh" && build "$1/build"'
            try:
                self.runner.output("bash", "-ec", script, "bash", ROOT)
            except Failed as error:
                raise Failed(f"it cannot be built here; {HOW_TO_PACK}\n{error}") from None
            binary, origin = ROOT / "build/envd", "built from this checkout"
        version = self.runner.output(binary, "--version").strip()
        self.binary = binary
        return f"{version}, {origin}"

    def detect(self):
        seen = self.environment["gpus"]
        # If detection fails, the later steps still have a GPU to work for.
        self.host = self.host or ("--gpu", seen[0])
        result = self.envd("detect")
        expect_no_causes(result)
        host = result["host"]
        names = ", ".join(f"{gpu['name']} ({gpu['capability']})" for gpu in host["gpus"]) or "no GPU"
        if self.options.rehearse:
            return f"{names}; the next steps are for {self.options.rehearse}"
        if not host["driver"] or not set(seen) <= {gpu["capability"] for gpu in host["gpus"]}:
            raise Failed(
                f"it found {names} and the driver {host['driver']}, where torch sees {', '.join(seen)}"
            )
        self.host = ()
        return f"{names}, driver {host['driver']}, by {result['method']}"

    def doctor(self):
        result = self.on_environment("doctor", "--no-run")
        expect_no_causes(result)
        warnings = ", ".join(sorted({warning["code"] for warning in result["warnings"]})) or "none"
        return f"no problem in {result['binaries_read']} binaries; warnings: {warnings}"

    def self_test(self, *options):
        return expect_passed(self.on_environment("doctor", *options), SELF_TEST)

    def build(self, *options):
        self.packages.mkdir(exist_ok=True)
        try:
            copy_packages(self.options.packages or [KIT, MIRROR], self.packages)
        except Missing as error:
            raise Missing(f"{error}; {HOW_TO_PACK}") from None
        result = self.on_environment("build", "dcn_v2", "--no-index", "--find-links", self.packages, *options)
        for log in (self.folder / "home").glob("logs/*"):
            print(log.name, log.read_text(errors="replace"), sep="\n", file=self.runner.log)
        expect_no_causes(result)
        with zipfile.ZipFile(result["wheel"]) as wheel:
            wheel.extractall(self.site)
        stack = result["stack"]
        return f"{Path(result['wheel']).name} for {', '.join(stack['targets'])}, by nvcc {stack['nvcc']}"

    def doctor_with_dcn(self, *options):
        if not self.site.exists():
            raise Failed("DCNv2 was not built")
        return self.on_environment("doctor", *options, PYTHONPATH=self.site)

    def read_cubins(self):
        binaries = self.doctor_with_dcn("--no-run").get("binaries", [])
        support = next((each["gpus"] for each in binaries if each["package"] == "dcnv2"), {})
        if set(support.values()) != {"cubin"}:
            raise Failed(f"doctor finds no cubin for every GPU in it: {support}")
        return f"doctor reads a cubin for {', '.join(support)} in it"

    def recipe_check(self, *options):
        return expect_passed(self.doctor_with_dcn(*options), [RECIPE_CHECK])

    def build_for_cpu(self):
        self.python(
            "-c", BUILD_FOR_CPU, self.packages / SOURCE["file"], self.importable, PYTHONPATH=ROOT / "tests"
        )
        return "its kernels are plain loops there"

    def self_test_on_cpu(self):
        said = self.python_with_dcn(
            ROOT / "daemon/check/scripts/try_gpu.py", "torch", "cpu", "dcnv2", RECIPE["check"]
        )
        lines = (line.split("\t")[1:] for line in said.splitlines() if line.startswith("envd-step\t"))
        runs = [
            dict(zip(("outcome", "gpu", "step", "detail"), line)) for line in lines if line[0] != "started"
        ]
        return expect_passed({"runs": runs, "causes": [], "warnings": []}, [*SELF_TEST, RECIPE_CHECK])

    def compare(self):
        return self.python_with_dcn(ROOT / "tests/fixtures/check_dcn_v2.py", self.device).splitlines()[-1]

    def blas(self):
        said = self.python(ROOT / "tests/fixtures/check_thc_blas.py")
        if not all(f"passed: {self.device} torch.float{bits}\n" in said for bits in (32, 64)):
            raise Failed(f"they did not run on {self.device}\n{said}")
        return f"they give what matmul does on {self.device}, in float32 and float64"

    def confined_step(self, name, action):
        """A second try tells a fault of the sandbox from others. The first still counts as a failure."""
        if not self.runner.step(f"{name} [{SANDBOX}]", lambda: action("--sandbox", "auto")):
            self.runner.step(f"{name} [--sandbox off]", lambda: action("--sandbox", "off"))

    def run(self):
        step = self.runner.step
        if not step("torch", self.find_torch):
            return
        step("envd", self.find_envd)
        step("envd detect", self.detect)
        step("envd doctor", self.doctor)
        if not self.options.rehearse:
            self.confined_step("the self-test", self.self_test)
        self.confined_step("envd build dcn_v2", self.build)
        step("the wheel", self.read_cubins)
        if self.options.rehearse:
            step("DCNv2 for the CPU", self.build_for_cpu)
            step("the self-test's script, unconfined", self.self_test_on_cpu)
        else:
            self.confined_step("the recipe's check", self.recipe_check)
        step("DCNv2's numbers", self.compare)
        step("the BLAS calls", self.blas)

    def close(self):
        if self.binary:
            subprocess.run(
                [self.binary, "daemon", "stop", "--home", self.folder / "home"], capture_output=True
            )


def read_options():
    def path(text):
        return Path(text).absolute()

    def program(text):
        return path(text) if "/" in text else text

    parser = argparse.ArgumentParser("tests/run gpu", description=__doc__)
    add = parser.add_argument
    add("--python", type=program, default="python3", help="the Python that has torch (default: python3)")
    add("--envd", type=program, help="envd itself (default: the kit's, or else one is built)")
    add(
        "--packages",
        type=path,
        action="append",
        metavar="PATH",
        help="DCNv2's sdist, a build tool's wheel, or a folder of them (default: the kit, then the mirror)",
    )
    add("--log", type=path, default=ROOT / "build/gpu.log", help="for all output (default: build/gpu.log)")
    add("--minutes", type=float, default=9, help="the limit for all steps (default: 9)")
    add("--rehearse", metavar="GPU", help="use no GPU: build for this one, and compute on the CPU")
    add("--pack", action="store_true", help=f"only make the kit, {KIT.relative_to(ROOT)}")
    add("--most-mib", type=int, default=64, help="the limit for the kit and the checkout (default: 64)")
    return parser.parse_args()


def main():
    options = read_options()
    if options.pack:
        try:
            return pack(options.packages or [MIRROR], options.most_mib)
        except Missing as error:
            return f"error: {error}"
    options.log.parent.mkdir(parents=True, exist_ok=True)
    with open(options.log, "w", errors="replace") as log:
        runner = Runner(Path(tempfile.mkdtemp(prefix="envd-gpu-")), log, options.minutes * 60)
        suite = Suite(options, runner)
        try:
            suite.run()
        finally:
            suite.close()
            shutil.rmtree(runner.folder, ignore_errors=True)
    verdict = f"{len(runner.failures)} failed" if runner.failures else "all passed"
    print(f"gpu: {verdict} in {time.monotonic() - runner.start:.0f} s; the log is {options.log}")
    if options.rehearse:
        print("gpu: this was a rehearsal, and no kernel ran on a GPU")
    return 1 if runner.failures else 0


if __name__ == "__main__":
    sys.exit(main())
