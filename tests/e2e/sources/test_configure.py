"""Where settings come from. The driver marks a built-in address with a leading "?"."""

import pytest

from support.fetch_driver import Driver, failure

CONFIG = "user/.config/envd/config.toml"


@pytest.fixture
def drive(build_dir, tmp_path):
    return Driver(build_dir, tmp_path)


def test_defaults(drive, tmp_path):
    settings = drive("settings")
    assert settings["home"] == f"{tmp_path}/user/.local/share/envd"
    assert all(settings[key][0].startswith("?https://") for key in ("torch", "conda", "debian", "redist"))
    assert settings["extra"] == settings["links"] == settings["cuda_homes"] == []
    assert drive("settings", env={"XDG_DATA_HOME": "/data"})["home"] == "/data/envd"
    assert drive("settings", env={"ENVD_HOME": "state"})["home"] == f"{tmp_path}/state"


def test_each_place_outranks_those_before_it(drive):
    files = {
        "system/etc/uv/uv.toml": 'index-url = "{}"',
        "user/.config/uv/uv.toml": '[[index]]\nurl = "{}"\ndefault = true',
        "system/etc/xdg/pip/pip.conf": "[global]\nindex-url = {}",
        "system/etc/pip.conf": "[global]\nindex_url: {}",
        "user/.pip/pip.conf": "[global]\nindex-url = {}",
        "user/.config/pip/pip.conf": "[global]\nindex-url = http://no.test\n[install]\nindex-url = {}",
        "PIP_INDEX_URL": None,
        "system/etc/envd/config.toml": 'index-url = "{}"',
        CONFIG: 'index-url = "{}"',
        "ENVD_INDEX_URL": None,
    }
    for number, (name, text) in enumerate(files.items()):
        url = f"http://lab.test/{number}"
        if text:
            drive.write(name, text.format(f"{url}/"))
        else:
            drive.env[name] = url
        assert drive("settings")["index"] == [url], name
    assert drive("settings", {"index-url": "http://flag.test"})["index"] == ["http://flag.test"]
    assert drive("settings", {"index-url": "none"})["index"] == []


def test_lists_and_paths(drive, tmp_path):
    drive.write(
        "system/etc/pip.conf",
        "[global]\nextra-index-url =\n  http://a.test\n  http://b.test\nfind-links = /w",
    )
    env = {"ENVD_ALLOW_HOSTS": "a.test, b.test", "ENVD_OFFLINE": "1"}
    settings = drive("settings", env=env)
    assert (settings["extra"], settings["links"]) == (["http://a.test", "http://b.test"], ["?file:///w"])
    assert (settings["allow_hosts"], settings["offline"]) == (["a.test", "b.test"], True)
    assert drive("settings", env={"PIP_CONFIG_FILE": "/dev/null"})["extra"] == []
    assert drive("settings", {"find-links": ["my wheels"]})["links"] == [(tmp_path / "my wheels").as_uri()]
    drive.write(CONFIG, 'find-links = ["near", "~/far"]')
    folders = ("user/.config/envd/near", "user/far")
    assert drive("settings")["links"] == [(tmp_path / folder).as_uri() for folder in folders]


def test_no_index(drive):
    settings = drive(
        "settings", {"no-index": True, "extra-index-url": ["http://a.test"], "find-links": ["/w"]}
    )
    assert [settings[key] for key in ("index", "extra", "torch", "links")] == [[], [], [], ["file:///w"]]
    assert drive("settings", {"index-url": "http://a.test"}, {"PIP_NO_INDEX": "yes"})["index"] == [
        "http://a.test"
    ]


def test_uv_indexes(drive):
    drive.write(
        "user/.config/uv/uv.toml",
        '[[index]]\nurl = "http://a.test"\n[[index]]\nurl = "http://b.test"\nexplicit = true',
    )
    assert drive("settings")["extra"] == ["http://a.test"]
    assert drive("settings", env={"UV_INDEX": "lab=http://c.test http://d.test?k=v"})["extra"] == [
        "http://c.test",
        "http://d.test?k=v",
        "http://a.test",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "channel_alias: http://lab.test/",
        "channel_alias: http://no.test\ncustom_channels:\n  conda-forge: http://lab.test",
        "channels:\n  - defaults\n  - http://no.test/other\n  - http://lab.test/conda-forge/",
        "mirrored_channels: {conda-forge: [http://lab.test/conda-forge]}",
    ],
)
def test_conda(drive, text):
    drive.write("user/.condarc", text)
    drive.write("user/.mambarc", "not: [yaml")
    assert drive("settings")["conda"] == ["http://lab.test/conda-forge"]
    assert drive("settings", env={"CONDA_CHANNEL_ALIAS": "http://e.test"})["conda"] == [
        "http://e.test/conda-forge"
    ]


def test_apt(drive):
    drive.write(
        "system/etc/apt/sources.list",
        """# deb http://old.test/debian bookworm main
deb [arch=amd64 trusted=yes] http://a.test/debian/ bookworm contrib main # ours
deb http://a.test/debian bookworm-updates main
deb-src http://source.test/debian bookworm main
deb http://a.test/debian-security bookworm-security main
deb http://vendor.test/linux/debian bookworm stable
deb http://a.test/ubuntu jammy main
""",
    )
    drive.write("system/etc/apt/mirrors/debian.list", "# near\nhttp://d.test/debian\tpriority:1\n")
    stanza = "Types: deb\nURIs: {}\nSuites: bookworm\nComponents: main\n"
    stanzas = [
        stanza.format("http://b.test/debian\n http://c.test/debian"),
        stanza.format("http://off.test/debian") + "Enabled: no\n",
        stanza.format("mirror+file:///etc/apt/mirrors/debian.list"),
    ]
    drive.write("system/etc/apt/sources.list.d/debian.sources", "\n".join(stanzas))
    *mirrors, snapshot = drive("settings")["debian"]
    assert mirrors == [f"?http://{name}.test/debian" for name in "abcd"] and "snapshot" in snapshot
    assert drive("settings", {"debian-mirror": "http://e.test"})["debian"] == ["http://e.test"]


def test_cuda_homes(drive, tmp_path):
    homes = [tmp_path / name for name in ("own", "module", "system/usr/local/cuda-11.8")]
    for home in homes:
        drive.write(home / "bin/nvcc", "").chmod(0o755)
    (tmp_path / "system/usr/local/cuda").symlink_to("cuda-11.8")
    env = {"CUDA_HOME": str(homes[0]), "CUDA_PATH": "/absent", "PATH": f"{homes[1]}/bin"}
    assert drive("settings", env=env)["cuda_homes"] == [str(home) for home in homes]
    assert drive("settings", {"cuda-home": "own"}, env)["cuda_homes"] == [str(homes[0])]
    assert drive("settings", {"cuda-home": "none"}, env)["cuda_homes"] == []


@pytest.mark.parametrize(
    "url", ["http://", "ftp://a.test", "a.test:8080/simple", "https://me:hunter/2@a.test", "https:/a"]
)
def test_a_malformed_address(drive, url):
    result = drive("settings", env={"ENVD_INDEX_URL": url})
    assert failure(result) == (2, "bad-input") and "ENVD_INDEX_URL" in result["message"]
    assert "hunter" not in result["message"]


@pytest.mark.parametrize(
    "text, words",
    [
        ("index_url = 'x'", "no setting 'index_url'"),
        ("offline = 3", "true or false"),
        ("find-links = [1]", "list of strings"),
        ("\n= 1", "line 2"),
    ],
)
def test_a_bad_config_file(drive, text, words):
    path = drive.write(CONFIG, text)
    result = drive("settings")
    assert result["status"] == 2 and str(path) in result["message"] and words in result["message"]
