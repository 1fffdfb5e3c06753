"""The files that a release stored, and the sources that it had."""

from pathlib import Path

RELEASED = Path(__file__).resolve().parents[1] / "fixtures/released"
# Their caches are keyed by this address, which is never contacted.
FORMER_MIRROR = "http://127.0.0.1:18642"
FORMER_SOURCES = {
    "ENVD_INDEX_URL": f"{FORMER_MIRROR}/simple",
    "ENVD_CONDA_CHANNEL": f"{FORMER_MIRROR}/conda",
    "ENVD_TORCH_INDEX": "none",
}
