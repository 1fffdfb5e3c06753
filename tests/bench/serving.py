"""Servers that a benchmark starts on loopback. Needs Debian's nginx-light."""

import contextlib
import os
import shutil
import subprocess

from lab import eventually, free_ports, is_listening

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


def nginx_index(folder, root):
    """Serves simple/NAME/index.json, files/ and conda/ below `root`."""
    return nginx(folder, root, INDEX_LOCATIONS)
