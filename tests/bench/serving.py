"""Servers that a benchmark starts on loopback. Needs Debian's nginx-light."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.lab import eventually, free_ports, is_listening
from support.user import Envd

NGINX_CONFIG = """\
daemon off; worker_processes auto; pid nginx.pid; error_log error.log;
events {{}}
http {{
    access_log access.log; sendfile on; tcp_nopush on;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server {{ listen 127.0.0.1:{port}; root {root}; {locations} }}
}}
"""
# The cache headers of the public servers. A wheel with no sidecar of its own has its folder's.
INDEX_LOCATIONS = r"""
    location /simple/ {
        index index.json; default_type application/vnd.pypi.simple.v1+json; types {}
        add_header Cache-Control "max-age=600, public";
    }
    location /files/ {
        add_header Cache-Control "max-age=365000000, immutable, public";
        location ~ ^(.*)/[^/]+\.whl\.metadata$ { try_files $uri $1.metadata =404; }
    }
    location /conda/ { add_header Cache-Control "public, max-age=1200"; }
"""


@contextlib.contextmanager
def running(command, port, folder):
    with (folder / "output.log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env={"HOME": str(folder)})
    try:
        eventually(lambda: process.poll() is not None or is_listening(port), command[0])
        assert process.poll() is None, (folder / "output.log").read_text()
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        process.wait()


def nginx(folder, root, locations=""):
    (port,) = free_ports(1)
    folder.mkdir()
    (folder / "nginx.conf").write_text(NGINX_CONFIG.format(port=port, root=root, locations=locations))
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    return running([program, "-p", folder, "-e", "error.log", "-c", "nginx.conf"], port, folder)


class IndexUser(Envd):
    """Its sources are what is put in `site`: simple/NAME/index.json, files/ and conda/."""

    def __init__(self, binary, folder, url):
        super().__init__(binary, folder, ENVD_TORCH_INDEX="none")
        self.env.update(ENVD_INDEX_URL=f"{url}/simple", ENVD_CONDA_CHANNEL=f"{url}/conda")
        self.site, self.log = folder / "site", folder / "nginx/access.log"

    def requests(self):
        return re.findall(r'"GET (\S+)', self.log.read_text())


@contextlib.contextmanager
def user_of_index(parent="/var/tmp"):
    binary = Path(os.environ.get("ENVD_BUILD", Path(__file__).parents[2] / "build")).resolve() / "envd"
    with tempfile.TemporaryDirectory(prefix="envd-bench-", dir=parent) as name:
        folder = Path(name)
        folder.chmod(0o755)  # started by root, nginx reads as nobody
        with nginx(folder / "nginx", folder / "site", INDEX_LOCATIONS) as url:
            with contextlib.closing(IndexUser(binary, folder, url)) as user:
                yield user
