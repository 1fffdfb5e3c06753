"""A loopback stand-in for the servers that envd talks to.

with Mirror(root, Behaviour(html_only=True)) as m:
    ...  # m.url, m.requests, m.ca_file
"""

from .behaviour import Behaviour
from .clients import FillError
from .files import default_root
from .filling import files_of, fill, is_filled
from .server import Mirror

__all__ = ["Behaviour", "FillError", "Mirror", "default_root", "files_of", "fill", "is_filled"]
