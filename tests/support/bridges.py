"""The shipped bridges, laid out as envd lays them out, for an environment that envd did not make."""

import json
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MATRICES = ROOT / "matrices"


def bridge_rows():
    """Every shipped row, by name."""
    files = (MATRICES / "bridges.json", MATRICES / "bridges_found.json")
    return {row["name"]: row for file in files for row in json.loads(file.read_text())}


def install_bridges(folder, names):
    """The bridges act in a Python that has `folder` on PYTHONPATH, since it gets a sitecustomize.py too."""
    package = Path(folder) / "_envd_bridges"
    package.mkdir(parents=True)
    shutil.copy(ROOT / "daemon/env/scripts/bridge_loader.py", package / "__init__.py")
    rows, lines = bridge_rows(), []
    for name in sorted(names):
        row = rows[name]
        lines += [f"{name}\t{row['package']}\t{module}\n" for module in row.get("modules", [])]
        lines += [f"{name}\t{row['package']}\t{old}\t{new}\n" for old, new in row.get("aliases", {}).items()]
        if row.get("modules"):
            shutil.copy(MATRICES / "bridges" / (name.replace("-", "_").replace(".", "_") + ".py"), package)
    (package / "bridges.txt").write_text("".join(lines))
    (package.parent / "sitecustomize.py").write_text("import _envd_bridges\n")
