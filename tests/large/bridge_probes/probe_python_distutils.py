from pathlib import Path


def old_versions():
    from distutils.version import LooseVersion, StrictVersion

    return LooseVersion("1.10.0+cu113").version, LooseVersion("1.10") > "1.9", StrictVersion("1.2b1") < "1.2"


def old_helpers():
    from distutils.dir_util import copy_tree
    from distutils.spawn import find_executable
    from distutils.util import strtobool

    Path("a").mkdir()
    Path("a/file").touch()
    return (
        copy_tree("a", "b"),
        Path(find_executable("sh")).name,
        [int(strtobool(word)) for word in ("Yes", "off")],
    )
