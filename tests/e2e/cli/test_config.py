"""`envd config`: where each setting came from, and changing the user's file."""

import pytest

from support.user import make_wheel

KEY = "ab" * 32


@pytest.fixture
def user(new_user):
    user = new_user()
    user.config = user.home / ".config/envd/config.toml"
    return user


def settings(user, *options):
    return {each.pop("name"): each for each in user.json("config", *options)["settings"]}


def test_each_setting_names_its_origin(user):
    """ENVD_SYSROOT is the user's home, so /etc is there."""
    files = {
        "max-size": user.write(user.config, 'max-size = "9G"\nca-bundle = "ca.pem"\n'),
        "jobs": user.write(user.home / "etc/envd/config.toml", 'jobs = 3\nmax-size = "1G"\n'),
        "index-url": user.write(
            user.home / ".config/pip/pip.conf", "[global]\nindex-url = http://p.test/s\n"
        ),
        "find-links": user.write(user.home / ".config/uv/uv.toml", 'find-links = ["a", "http://u.test"]\n'),
        "conda-channel": user.write(user.home / ".condarc", "channel_alias: http://c.test\n"),
        "debian-mirror": user.write(
            user.home / "etc/apt/sources.list", "deb http://d.test/debian stable main\n"
        ).parent,
    }
    user.env.update(PIP_EXTRA_INDEX_URL="http://e.test", https_proxy="http://proxy.test:3128")
    found = settings(user, "--torch-index", "none")
    assert found["debian-mirror"]["value"].pop(0) == "http://d.test/debian"
    found["debian-mirror"]["value"] = "..."
    for name, value, origin, where, program in [
        ("torch-index", None, "flag", "--torch-index", "envd"),
        ("home", user.env["ENVD_HOME"], "variable", "ENVD_HOME", "envd"),
        ("extra-index-url", ["http://e.test"], "variable", "PIP_EXTRA_INDEX_URL", "pip"),
        ("proxy", "http://proxy.test:3128", "variable", "https_proxy", "envd"),
        ("max-size", "9G", "file", None, "envd"),
        ("ca-bundle", str(user.config.with_name("ca.pem")), "file", str(user.config), "envd"),
        ("jobs", "3", "file", None, "envd"),
        ("index-url", "http://p.test/s", "file", None, "pip"),
        ("find-links", [str(user.home / ".config/uv/a"), "http://u.test"], "file", None, "uv"),
        ("conda-channel", "http://c.test/conda-forge", "file", None, "conda"),
        ("debian-mirror", "...", "file", None, "apt"),
        ("offline", "false", "default", None, "envd"),
        ("trusted-keys", [], "default", None, "envd"),
    ]:
        where = str(files[name]) if name in files else where
        assert found[name] == {"value": value, "origin": origin, "from": where, "program": program}
    rows = [line.split() for line in user("config").stdout.splitlines()]
    assert ["index-url", str(files["index-url"]), "(pip's)", "http://p.test/s"] in rows
    assert user("config", "get", "find-links").stdout == f"{user.home}/.config/uv/a\nhttp://u.test\n"


def test_it_shows_what_holds_and_not_just_what_was_said(user):
    user.write(user.config, 'index-url = "http://a.test"\ncache-server = "http://a.test"\ntoken-file = "t"\n')
    found = settings(user, "--no-index", "--cache-server", "http://b.test")
    assert (found["index-url"]["value"], found["index-url"]["from"]) == (None, "--no-index")
    assert found["token-file"]["value"] is None
    del user.env["ENVD_HOME"]
    assert user("config", "get", "home").stdout == f"{user.home}/.local/share/envd\n"


def test_credentials_are_never_shown(user):
    user.env.update(
        ENVD_EXTRA_INDEX_URL="https://SECRET@a.test/simple,https://b.test/simple?token=SECRET",
        ENVD_CONDA_CHANNEL="https://c.test/t/ab-SECRET00-0000-0000-0000-000000000000/conda-forge",
        ENVD_PROXY="me:SECRET@proxy.test:3128",
    )
    commands = [["set", "index-url", "https://me:SECRET@d.test/simple"], [], ["get", "proxy"]]
    for words in [*commands, ["set", "index-url", "ftp://me:SECRET@d.test"]]:
        for style in ([], ["--json"]):
            done = user("config", *words, *style, status=None)
            assert ".test" in done.stdout + done.stderr and "SECRET" not in done.stdout + done.stderr
    user("config", "set", "proxy", "me:SECRET@proxy.test:3128")
    assert "SECRET" not in user("jobs").stdout
    assert "me:SECRET@d.test" in user.config.read_text() and user.config.stat().st_mode & 0o077 == 0


def test_what_is_set_takes_effect_from_any_folder(user):
    make_wheel(user.cwd / "wheels", "tiny", "1")
    user("config", "set", "find-links", "wheels")
    user("config", "set", "no-index", "true")
    user.cwd = user.home
    assert "tiny" in user("resolve", "tiny", "--cpu").stdout
    user("config", "unset", "find-links")
    assert user.cause("resolve", "tiny", "--cpu", status=1)["code"] == "not-found"


def test_the_rest_of_the_file_stays(user):
    user.write(user.config, "").write_bytes(before := b"\xef\xbb\xbf# mine\r\njobs = 2\r\n")
    assert user.json("config", "set", "trusted-keys", KEY, KEY[::-1])["changed"]
    assert not user.json("config", "set", "trusted-keys", f"{KEY},{KEY[::-1]}")["changed"]
    assert user.json("config", "unset", "trusted-keys")["changed"]
    assert not user.json("config", "unset", "trusted-keys")["changed"]
    assert user.config.read_bytes() == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("set jobs many", "must be a number"),
        ("set max-size lots", "not a size"),
        ("set offline perhaps", "true or false"),
        ("set index-url a b", "takes one value"),
        ("set jobs", "envd config set SETTING VALUE"),
        ("set job 3", "no setting 'job'"),
        ("unset job", "no setting 'job'"),
        ("set cache-server http://other.test", "a token for another lab's cache"),
    ],
)
def test_a_bad_change_is_refused(user, words, message):
    user.write(user.config, before := 'cache-server = "http://lab.test"\ntoken-file = "t"\n')
    assert message in user.cause("config", *words.split(), "--no-daemon", status=2)["message"]
    assert user.config.read_text() == before


def test_it_mends_a_file_that_stops_every_other_command(user):
    user.write(user.config, 'jbos = 2\nsandbox = "maybe"\n')
    del user.env["ENVD_SANDBOX"]
    user("config", status=2)
    assert "'sandbox' must be" in user("config", "unset", "jbos").stderr
    user("config", "set", "sandbox", "off")
    assert user.config.read_text() == 'sandbox = "off"\n'


def test_a_variable_that_outranks_the_change_is_named(user):
    (warning,) = user.json("config", "set", "allow-hosts", "a.test")["warnings"]
    assert warning["code"] == "setting-overridden" and "ENVD_ALLOW_HOSTS" in warning["message"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(user, encoding):
    for path, text in {
        user.config: 'max-size =\xa0"9G"\r\n',
        user.home / ".condarc": "channel_alias:\xa0http://c.test\r\n",
        user.home / ".pip/pip.conf": "[global]\r\nfind-links = http://a.test  # mine\r\n  http://b.test\r\n",
    }.items():
        user.write(path, "").write_bytes(text.encode(encoding))
    user("config", "set", "jobs", "2")
    found = {name: each["value"] for name, each in settings(user).items()}
    assert (found["max-size"], found["jobs"]) == ("9G", "2")
    assert found["conda-channel"] == "http://c.test/conda-forge"
    assert found["find-links"] == ["http://a.test", "http://b.test"]


@pytest.mark.parametrize("name", [".condarc", ".pip/pip.conf", ".config/uv/uv.toml"])
def test_another_programs_broken_file_is_named(user, name):
    """Otherwise a public source would silently take the place of the lab's mirror."""
    path = user.write(user.home / name, "[{")
    for command in (["config"], ["resolve", "--stack", "--cpu"]):
        (warning,) = [each for each in user.json(*command)["warnings"] if each["code"] == "bad-setting"]
        assert str(path) in warning["message"]
