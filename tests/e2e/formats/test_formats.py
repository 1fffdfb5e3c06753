"""The text formats beside other implementations: packaging, micromamba and toml-test."""

import itertools
import json
import random
import re
import shutil
import subprocess

import pytest
from packaging import tags
from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version


@pytest.fixture
def ask(build_dir):
    """Gives {case: answer} for cases that are tuples of the command's arguments."""

    def run(command, cases):
        cases = list(cases)
        lines = "".join("\t".join([command, *map(str, case)]) + "\n" for case in cases)
        program = build_dir / "tests" / "drive_formats"
        done = subprocess.run([program], input=lines.encode(), stdout=subprocess.PIPE, check=True)
        answers = [json.loads(line) for line in done.stdout.splitlines()]
        assert len(answers) == len(cases) > 0
        return dict(zip(cases, answers))

    return run


@pytest.fixture
def rng():
    return random.Random(440)


def assert_agrees(answers, oracle):
    assert answers, "there is nothing to compare"
    wrong = [(case, ours, theirs) for case, ours in answers.items() if ours != (theirs := oracle(*case))]
    assert not wrong, f"{len(wrong)} of {len(answers)} differ:\n" + "\n".join(map(str, wrong[:20]))


def maybe(rng, chance, text):
    return text if rng.random() < chance else ""


def mutated(rng, text, characters):
    at = rng.randrange(len(text) + 1)
    return text[:at] + maybe(rng, 0.7, rng.choice(characters)) + text[at + rng.randrange(2) :]


def any_version(rng):
    """Drawn from few numbers, so that near misses are common."""

    def suffix(*labels):
        before, after = rng.choices(["", "", ".", "-", "_"], k=2)
        return before + rng.choice(labels) + after + rng.choice(["", "0", "1", "02"])

    return (
        maybe(rng, 0.03, "v")
        + maybe(rng, 0.03, rng.choice(["0!", "1!"]))
        + ".".join(rng.choices(["0", "0", "1", "1", "01", "10"], k=rng.choice([1, 2, 2, 3])))
        + maybe(rng, 0.3, suffix("a", "alpha", "b", "Beta", "c", "RC", "pre", "preview"))
        + maybe(rng, 0.3, rng.choice([suffix("post", "rev", "r"), "-1"]))
        + maybe(rng, 0.3, suffix("dev"))
        + maybe(rng, 0.2, "+" + rng.choice(["cu113", "CU92", "1", "007", "10", "cpu.1", "cpu-a", "cpu"]))
    )


def near_version(rng, text):
    """Often of the same release, where the subtle rules apply."""
    other = Version(any_version(rng))
    if rng.random() < 0.3:
        return str(other)
    return Version(text).base_version + maybe(rng, 0.2, ".0") + str(other)[len(other.base_version) :]


def any_clause(rng, version):
    operator = rng.choice(["==", "!=", "<", "<=", ">", ">=", "~=", "==="])
    return operator + maybe(rng, 0.1, " ") + near_version(rng, version) + maybe(rng, 0.15, ".*")


def test_the_comparison_fails_on_a_difference_and_on_no_cases():
    for answers in ({("a",): "b"}, {}):
        with pytest.raises(AssertionError):
            assert_agrees(answers, lambda text: text)


def test_versions_parse_as_in_packaging(ask, rng):
    def oracle(text):
        try:
            v = Version(text)
        except InvalidVersion:
            return None
        return {"text": str(v), "public": v.public, "local": v.local, "prerelease": v.is_prerelease}

    texts = [any_version(rng) for _ in range(4000)]
    texts += [mutated(rng, text, ".-_+!ar1 *") for text in texts]
    assert_agrees(ask("version", [(text,) for text in texts]), oracle)


def test_versions_are_ordered_as_in_packaging(ask, rng):
    pairs = [(text := any_version(rng), near_version(rng, text)) for _ in range(8000)]
    assert_agrees(ask("compare", pairs), lambda a, b: (Version(a) > Version(b)) - (Version(a) < Version(b)))


def test_specifiers_match_as_in_packaging(ask, rng):
    def oracle(text, version):
        try:
            specifiers = SpecifierSet(text)
        except InvalidSpecifier:
            return None
        matches = specifiers.contains(Version(version), prereleases=True)
        return {"matches": matches}

    cases = []
    for _ in range(20000):
        version = any_version(rng)
        cases.append((", ".join(any_clause(rng, version) for _ in range(rng.choice([1, 1, 2]))), version))
    assert_agrees(ask("match", cases), oracle)


PYTHONS = ["3", "3.7", "3.9", "3.10", "3.10.0", "3.10.14", "3.13.0rc1", "2.7 3.7"]
MARKER_VALUES = {
    "python_version": PYTHONS,
    "python_full_version": PYTHONS,
    "implementation_version": PYTHONS,
    "platform_release": ["5.4", "tegra"],
    "sys_platform": ["linux", "linux2", "win32", "lin"],
    "sys.platform": ["linux", "darwin"],
    "os_name": ["posix", "nt"],
    "platform_system": ["Linux", "linux", "Windows"],
    "platform_machine": ["x86_64", "aarch64", "x86_64 AMD64"],
    "implementation_name": ["cpython", "pypy"],
    "platform_python_implementation": ["CPython", "PyPy"],
    "extra": ["dev", "Dev_Tools", "dev-tools", ""],
}


def any_marker(rng, depth=2):
    if depth and rng.random() < 0.6:
        text = any_marker(rng, depth - 1) + rng.choice([" and ", " or "]) + any_marker(rng, depth - 1)
        return f"({text})" if rng.random() < 0.5 else text
    variable = rng.choice(list(MARKER_VALUES))
    quote = rng.choice("'\"")
    sides = [variable, quote + rng.choice(MARKER_VALUES[variable]) + quote]
    operator = rng.choice(["==", " == ", "!=", "<", "<=", " > ", ">=", " in ", " not in "])
    return operator.join(sides if rng.random() < 0.8 else reversed(sides))


def test_markers_evaluate_as_in_packaging(ask, rng):
    def oracle(text, python, machine, extra):
        environment = {
            "python_version": ".".join(python.split(".")[:2]),
            "python_full_version": python,
            "implementation_version": python,
            "implementation_name": "cpython",
            "platform_python_implementation": "CPython",
            "platform_machine": machine,
            "platform_release": "",
            "platform_system": "Linux",
            "sys_platform": "linux",
            "os_name": "posix",
            "extra": extra,
        }
        return Marker(text).evaluate(environment)

    targets = list(
        itertools.product(["3.7.12", "3.10.0", "3.13.0rc1"], ["x86_64", "aarch64"], ["", "dev", "dev-tools"])
    )
    assert_agrees(ask("marker", [(any_marker(rng), *rng.choice(targets)) for _ in range(5000)]), oracle)


def any_requirement(rng):
    clauses = " , ".join(rng.choices([">=1.0", "<2", "== 1.1.*", "~=1.4", "!=1.5+cpu"], k=rng.randint(1, 2)))
    return (
        rng.choice(["torch", "Pillow", "ruamel.yaml", "a", "zope__Interface-2"])
        + maybe(rng, 0.3, " ")
        + maybe(rng, 0.4, rng.choice(["[a]", "[ A_b , c ]", "[]", "[a,a]"]))
        + rng.choice(["", clauses, f" ({clauses})", " @ git+https://example.org/a.git@v1#x=y "])
        + maybe(rng, 0.4, rng.choice([";", " ; "]) + any_marker(rng, 1))
    )


def test_requirements_parse_as_in_packaging(ask, rng):
    def summary(name, extras, specifiers, url, marker):
        return name, set(extras), SpecifierSet(specifiers), url, marker and str(Marker(marker))

    def oracle(text):
        try:
            r = Requirement(text)
        except InvalidRequirement:
            return None
        extras = map(canonicalize_name, r.extras)
        return summary(canonicalize_name(r.name), extras, str(r.specifier), r.url, r.marker and str(r.marker))

    texts = [any_requirement(rng) for _ in range(2500)]
    texts += [mutated(rng, text, "[]()@=<. 1a'") for text in texts]
    # Unlike PEP 508, packaging lets a name end in an underscore.
    texts = [text for text in texts if not re.search(r"_\b", text)]
    answers = ask("requirement", [(text,) for text in texts])
    assert_agrees({case: answer and summary(**answer) for case, answer in answers.items()}, oracle)


def supported_tags(minor, abi, machine, glibc):
    aliases = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
    platforms = [f"linux_{machine}"]
    for older in range(glibc, 4, -1):
        platforms.append(f"manylinux_2_{older}_{machine}")
        if older in aliases:
            platforms.append(f"{aliases[older]}_{machine}")
    return [
        *tags.cpython_tags((3, minor), [abi], platforms),
        *tags.compatible_tags((3, minor), f"cp3{minor}", platforms),
    ]


TARGETS = [(7, "cp37m", "x86_64", 12), (11, "cp311", "x86_64", 36), (13, "cp313t", "aarch64", 28)]


@pytest.mark.parametrize("target", TARGETS)
def test_every_supported_tag_ranks_in_packagings_order(ask, target):
    ranks = list(ask("rank", [(f"a-1-{tag}.whl", *target) for tag in supported_tags(*target)]).values())
    assert ranks[0] >= 0
    assert ranks == sorted(set(ranks))


@pytest.mark.parametrize("target", TARGETS)
def test_a_wheel_ranks_as_its_best_tag(ask, rng, target):
    supported = supported_tags(*target)
    rank_of = dict(zip(supported, ask("rank", [(f"a-1-{tag}.whl", *target) for tag in supported]).values()))
    systems = "linux manylinux1 manylinux2014 manylinux_2_12 manylinux_2_28 manylinux_2_39 musllinux_1_2"
    parts = [
        "py2 py3 py27 py37 py312 cp3 cp27 cp31 cp36 cp37 cp311 cp313 cp314 pp37".split(),
        "none none abi3 abi3t cp37m cp311 cp313 cp313t".split(),
        ["any", "any", "win_amd64"] + [f"{s}_{m}" for s in systems.split() for m in ("x86_64", "aarch64")],
    ]
    texts = ["-".join(".".join(rng.sample(p, rng.randint(1, 3))) for p in parts) for _ in range(2000)]

    def oracle(name, *_):
        return min((rank_of[tag] for tag in tags.parse_tag(name[4:-4]) if tag in rank_of), default=-1)

    assert_agrees(ask("rank", [(f"a-1-{text}.whl", *target) for text in texts]), oracle)


CONDA_VERSIONS = """
    0.9 1 1.0 1.0.0 1.0.1 1.1dev1 1.1a1 1.1.0dev1 1.1.a1 1.1.0rc1 1.1.0RC2 1.1 1.1.0post1 1.1post1 1.1.1
    1.1.1k 1.1.1w 1.01.2 1.1_3 1.2 1.2+1 1.2.3 1.10 1.20.1 2.0a0 2.0.0b1 2 9e 2022.1.0 2022a 1!0.4
""".split()
CONDA_BUILDS = ["h1_0", "cuda112_mkl", "cpu_mkl_1"]


def any_conda_constraint(rng):
    plain = rng.choice(CONDA_VERSIONS)
    series = rng.choice(["1", "1.0", "1.1", "1.1.0", "1.1.1", "1.2", "2", "2.0", "2022", "1!0"])
    ordered = rng.choice([">=", "<", ">", "<=", "!="]) + plain
    starred = rng.choice(["", "", "!=", ">="]) + series + rng.choice([".*", "*"])
    return rng.choice([ordered, ordered, starred, starred, plain, "~=" + rng.choice(["1.0", "1.1.0"])])


def conda_spec_tails(rng):
    """What follows the name. Bounds at every version pin down the whole order.

    Left to test_conda_spec.c are the forms where micromamba departs from conda's written standard:
    ',' and '|' mixed without parentheses, '=' inside a list, and letters in a local version.
    """
    tails = [f" {operator}{version}" for version in CONDA_VERSIONS for operator in (">", "<")]
    tails += ["", " *", " * *_mkl", " =*=cuda*", " =*=*mkl*", " = 1.1", "=1.1", ">=1.1,<2", "  >= 1.2"]
    tails += [" 1.1   h1_0", " ==1.1=*_1", " =1.1=h1_0", " >=1.2=*_1", " 1.*.1", " ==1.1", " ==1.1.*"]
    for _ in range(200):
        form = rng.choice(["{}", "{}", "{},{}", "{}|{}", "({},{})|{}", "({}|{}),{}"])
        versions = form.format(*(any_conda_constraint(rng) for _ in range(3)))
        tails.append(" " + versions + maybe(rng, 0.3, rng.choice([" h1_0", " *mkl*", " c*_1"])))
    return tails


def micromamba_matches(folder, specs):
    """Each spec has a name of its own, so that one search answers for all."""
    packages = {
        f"{name}-{version}-{build}.tar.bz2": {"name": name, "version": version, "build": build}
        | {"build_number": 0, "depends": [], "subdir": "noarch"}
        for name, version, build in itertools.product(specs, CONDA_VERSIONS, CONDA_BUILDS)
    }
    for subdir, content in (("noarch", packages), ("linux-64", {})):
        (folder / "channel" / subdir).mkdir(parents=True)
        repodata = {"info": {"subdir": subdir}, "packages": content}
        (folder / "channel" / subdir / "repodata.json").write_text(json.dumps(repodata))
    command = [shutil.which("micromamba"), "search", "--no-rc", "--offline", "--json", "--override-channels"]
    command += ["--platform", "linux-64", "-c", (folder / "channel").as_uri(), *specs.values()]
    environment = {"HOME": str(folder), "MAMBA_ROOT_PREFIX": str(folder / "root")}
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return {(specs[p["name"]], p["version"], p["build"]) for p in json.loads(output)["result"]["pkgs"]}


@pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not installed")
def test_conda_specs_match_as_in_micromamba(ask, rng, tmp_path):
    specs = {f"p{i}": f"p{i}{tail}" for i, tail in enumerate(conda_spec_tails(rng))}
    matches = micromamba_matches(tmp_path, specs)
    answers = ask("conda-match", itertools.product(specs.values(), CONDA_VERSIONS, CONDA_BUILDS))
    assert_agrees(answers, lambda *case: case in matches)


def toml_files(shared, kind):
    return [(path,) for path in sorted((shared / "conformance" / "toml" / kind).rglob("*.toml"))]


def comparable(value):
    """toml-test spells floats and times in its own way. For envd, dates and times are strings."""
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if not isinstance(value, dict):
        return value
    if not isinstance(value.get("type"), str):
        return {key: comparable(item) for key, item in value.items()}
    kind, text = value["type"], value["value"]
    if kind == "float":
        return kind, repr(float(text))
    if re.match(r"\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d", text):
        return "string", re.sub(r"(\.\d+?)0+(?!\d)", r"\1", text.upper().replace(" ", "T"))
    return kind, text


def test_valid_toml_gives_the_expected_values(ask, shared):
    answers = {case: comparable(tree) for case, tree in ask("toml", toml_files(shared, "valid")).items()}
    assert_agrees(answers, lambda path: comparable(json.loads(path.with_suffix(".json").read_bytes())))


def test_invalid_toml_is_refused(ask, shared):
    assert_agrees(ask("toml", toml_files(shared, "invalid")), lambda path: None)
