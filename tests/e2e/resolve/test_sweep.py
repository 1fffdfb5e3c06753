"""Every GPU, driver and torch, judged twice: by envd, and here from the tables that its matrix came from.

Nothing here reads matrices/. Set ENVD_TEST_FULL=1 for the whole product in place of a cover of it.
"""

import collections
import csv
import functools
import itertools
import json
import os
import random
import subprocess

import pytest
from packaging.specifiers import SpecifierSet

MACHINES = ("x86_64", "aarch64")
TEGRA = {(5, 3), (6, 2), (7, 2), (8, 7), (11, 0)}
SEED = 20261225

Build = collections.namedtuple("Build", "torch machine origin cuda cubins cudnns")
Case = collections.namedtuple("Case", "machine gpu driver torch")


@functools.cache
def number(text):
    return tuple(int(part) for part in text.split("."))


def dotted(parts):
    return ".".join(map(str, parts))


def within(version, spans):
    """Whether a major and minor is in a list such as "10.2;11.0-11.8;12.x"."""
    for span in spans.split(";"):
        low, _, high = span.partition("-")
        if number(low.replace("x", "0")) <= version[:2] <= number((high or low).replace("x", "999")):
            return True
    return False


def cubins(arch_list):
    """PTX is left out: within a major it adds nothing, and across one envd never counts on it."""
    return [number(arch.removesuffix("+PTX")) for arch in arch_list.split(";")]


def cubin_serves(cubin, cuda, gpu):
    if cubin == gpu or {cubin, gpu} == {(10, 1), (11, 0)}:
        return True
    if gpu in TEGRA and not (gpu in ((7, 2), (8, 7)) and cuda >= (13, 2)):
        return False
    return cubin[0] == gpu[0] and cubin <= gpu


def is_broken(build, gpu):
    """Failures that were seen although a cubin matches."""
    wheel_of_1_8_0 = build.torch == "1.8.0" and build.origin != "conda-forge" and build.cuda == (10, 2)
    return gpu == (7, 5) and (build.cuda < (10, 0) or wheel_of_1_8_0)


class Facts:
    def __init__(self, folder):
        def table(name):
            with open(folder / f"{name}.tsv", newline="") as file:
                return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))

        self.toolkits = {number(row["cuda"]): row for row in table("cuda-toolkits")}
        self.branches = {int(row["branch"]): row for row in table("driver-branches")}
        self.gpus = {number(row["compute_capability"]): row for row in table("gpus")}
        self.cudnn = table("cudnn")
        self.builds = collections.defaultdict(list)
        wheels, condas = table("torch-builds"), table("torch-conda-forge-builds")
        for build in [*self.wheel_builds(wheels), *self.conda_builds(condas)]:
            self.builds[build.machine, build.torch].append(build)
        self.torches = sorted({row["torch"] for row in wheels + condas}, key=number)

    def cudnn_rows(self, cuda, wanted):
        """The rows for a CUDA that hold a release within a specifier."""
        releases = [(major, minor) for major in (7, 8, 9) for minor in range(40)]
        releases = [each for each in releases if wanted.contains(dotted((*each, 99)))]
        return [
            row
            for row in self.cudnn
            # A cuDNN built for one minor of CUDA serves the later ones.
            if any(within((cuda[0], minor), row["cuda"]) for minor in range(cuda[1] + 1))
            and any(within(release, row["cudnn"]) for release in releases)
        ]

    def wheel_builds(self, rows):
        for row in rows:
            if row["cuda"] == "-":
                continue
            cuda, series = number(row["cuda"]), row["cudnn"].removesuffix(".x").split(".")[:2]
            cudnns = self.cudnn_rows(cuda, SpecifierSet(f"=={dotted(series)}.*"))
            assert cudnns, row
            for origin, column in (("pypi", "pypi_default"), ("pytorch", "pytorch_index")):
                if row[column] == "yes":
                    yield Build(row["torch"], row["platform"], origin, cuda, cubins(row["arch_list"]), cudnns)

    def conda_builds(self, rows):
        """The recipe's Jetson builds have a platform of their own, which no host file can name."""
        rows = [row for row in rows if "not sourced" not in row["notes"]]
        for row in rows:
            cuda, major = number(row["cuda"]), row["cudnn_build_pin"].split(".")[0]
            wanted = SpecifierSet(f"=={major}.*")
            if row["cudnn_run_constraint"] != "-":
                wanted &= row["cudnn_run_constraint"].split(" | ")[0]
            # A package needs at least the cuDNN that it was built with, and that never goes back.
            for earlier in rows:
                floor = earlier["cudnn_run_constraint"].split(",")[0]
                if floor.startswith(f">={major}.") and number(earlier["torch"]) <= number(row["torch"]):
                    wanted &= floor
            cudnns = self.cudnn_rows(cuda, wanted)
            assert cudnns, row
            yield Build(row["torch"], row["platform"], "conda-forge", cuda, cubins(row["arch_list"]), cudnns)

    def drives(self, driver, gpu):
        first, last = (self.gpus[gpu][f"{end}_driver_branch"] for end in ("first", "last"))
        return not (first.isdigit() and driver[0] < int(first) or last.isdigit() and driver[0] > int(last))

    def loads(self, driver, cuda):
        """A bare branch stands for its last release. From CUDA 11, a whole branch runs what it reports."""
        if (11, 0) <= cuda <= number(self.branches[driver[0]]["max_cuda_reported"]):
            return True
        release = (*driver, 999)
        return release >= number(self.toolkits[cuda]["min_driver_minor_compat"])

    def has_code(self, build, gpu):
        return (
            any(cubin_serves(cubin, build.cuda, gpu) for cubin in build.cubins)
            and any(
                number(row["cc_min"]) <= gpu and gpu[0] <= int(row["cc_max"].split(".")[0])
                for row in build.cudnns
            )
            and not is_broken(build, gpu)
        )

    def running(self, case):
        """(torch, origin, variant) of each build that the case allows and its host runs."""
        return {
            (build.torch, build.origin, "cu{}{}".format(*build.cuda))
            for torch in ([case.torch] if case.torch else self.torches)
            for build in self.builds[case.machine, torch]
            if self.drives(case.driver, case.gpu)
            and self.loads(case.driver, build.cuda)
            and self.has_code(build, case.gpu)
        }

    def product(self):
        """A torch of None is a request for the newest that runs."""
        drivers = [(branch,) for branch in self.branches]
        return list(
            itertools.starmap(
                Case, itertools.product(MACHINES, sorted(self.gpus), drivers, [*self.torches, None])
            )
        )

    def requirement(self, case):
        """The matrix may know releases that came after the tables."""
        return f"torch=={case.torch}" if case.torch else f"torch<={self.torches[-1]}"


def ask(facts, build_dir, cases):
    """envd's answers: ("runs", TORCH, ORIGIN, VARIANT) or ("refused", CAUSE, *WORDS OF THE FIX)."""
    lines = [
        f"{case.machine} {dotted(case.gpu)} {dotted(case.driver)} {facts.requirement(case)}\n"
        for case in cases
    ]
    done = subprocess.run(
        [build_dir / "tests/drive_sweep"], input="".join(lines), capture_output=True, text=True, check=True
    )
    answers = [tuple(line.split()) for line in done.stdout.splitlines()]
    assert len(answers) == len(cases) > 0
    return answers


def fault_in(facts, case, answer):
    running = facts.running(case)
    if answer[0] == "runs":
        if answer[1:] not in running:
            return "chose what cannot run"
        newest = max(number(torch) for torch, _, _ in running)
        return "passed over a newer torch" if number(answer[1]) < newest else None
    if running:
        return f"refused, though {min(running)} runs"
    if answer[2:] and not facts.running(case._replace(torch=answer[-1].removeprefix("torch=="))):
        return "suggested what cannot run"
    return None


def check(facts, cases, answers):
    faults = [
        f"{case.machine} sm {dotted(case.gpu)} driver {dotted(case.driver)} {facts.requirement(case)}: "
        f"{fault}: {' '.join(answer)}"
        for case, answer in zip(cases, answers)
        if (fault := fault_in(facts, case, answer))
    ]
    assert not faults, "\n".join([f"{len(faults)} of {len(cases)} cases", *faults[:50]])


def cover(facts):
    """Each machine, GPU and torch, on one driver from each run of branches that the rules treat alike.

    A driver that does not know the GPU, or a torch that the machine never had, needs fewer cases.
    """
    alike = collections.defaultdict(list)
    for case in facts.product():
        if not facts.drives(case.driver, case.gpu):
            key = (case.gpu, case.driver)
        elif case.torch and not facts.builds[case.machine, case.torch]:
            key = (case.machine, case.torch)
        else:
            key = (case.machine, case.gpu, case.torch, frozenset(facts.running(case)))
        alike[key].append(case)
    chance = random.Random(SEED)
    return [chance.choice((cases[0], cases[-1])) for cases in alike.values()]


@pytest.fixture(scope="module")
def facts(shared):
    return Facts(shared / "facts")


@pytest.mark.parametrize(
    ("gpu", "driver", "torch", "variants"),
    [
        ((8, 6), 470, "1.1.0", set()),
        ((8, 6), 470, "1.11.0", {"cu110", "cu111", "cu112", "cu113", "cu115"}),
        ((8, 6), 470, "2.7.1", {"cu118"}),
        ((3, 7), 470, "2.7.1", set()),
        ((6, 1), 580, "2.14.0", {"cu126"}),
        ((12, 0), 570, "2.6.0", set()),
    ],
)
def test_the_rules_give_the_answers_worked_by_hand(facts, gpu, driver, torch, variants):
    assert {variant for _, _, variant in facts.running(Case("x86_64", gpu, (driver,), torch))} == variants


def test_envd_chooses_what_runs_and_refuses_only_when_nothing_does(facts, build_dir):
    cases = facts.product() if os.environ.get("ENVD_TEST_FULL") == "1" else cover(facts)
    check(facts, cases, ask(facts, build_dir, cases))


def test_a_driver_at_and_just_below_the_floor_of_each_cuda(facts, build_dir):
    floors = {number(row["min_driver_minor_compat"]) for row in facts.toolkits.values()}
    cases = [
        Case("x86_64", gpu, driver, torch)
        for floor in sorted(floors)
        for driver in (floor, (*floor[:-1], floor[-1] - 1))
        for gpu in ((6, 0), (8, 0))
        for torch in (None, "1.0.0", "1.7.1", "1.13.1", "2.15.0")
    ]
    check(facts, cases, ask(facts, build_dir, cases))


def test_the_command_gives_the_same_answers(facts, build_dir, new_user):
    kinds = collections.defaultdict(list)
    for case in facts.product():
        kinds[case.machine, facts.drives(case.driver, case.gpu), bool(facts.running(case))].append(case)
    chance = random.Random(SEED)
    cases = [case for kind in kinds.values() for case in chance.sample(kind, 10)]
    user, answers = new_user(), []
    for case in cases:
        gpus = [{"capability": dotted(case.gpu)}]
        host = user.write(
            "host.json", json.dumps({"machine": case.machine, "driver": dotted(case.driver), "gpus": gpus})
        )
        result = user.json(
            "resolve", "--no-daemon", "--stack", "--host", host, facts.requirement(case), status=None
        )
        if result["ok"]:
            answers.append(("runs", *(result["stack"][key] for key in ("torch", "origin", "variant"))))
        else:
            cause = result["causes"][0]
            answers.append(("refused", cause["code"], *(cause.get("fix") or "").split()))
    check(facts, cases, answers)
    assert answers == ask(facts, build_dir, cases)
