"""Python index pages: the standard ones under /simple/, and PyTorch's dialect under /whl/."""

import hashlib
import json
from html import escape
from urllib.parse import quote

from . import dists
from .reply import PAGE_TYPES, Reply, from_disk, redirect, refusal

JSON_TYPE = "application/vnd.pypi.simple.v1+json"
HTML_TYPES = ("application/vnd.pypi.simple.v1+html", "text/html")


def _prefers_json(accept):
    weights = {}
    for item in accept.split(","):
        kind, _, weight = item.replace(" ", "").partition(";q=")
        try:
            weights[kind] = float(weight or 1)
        except ValueError:
            continue
    weight = weights.get(JSON_TYPE, 0)
    return weight > 0 and all(weight >= weights.get(kind, 0) for kind in HTML_TYPES)


def _entry(path, prefix, behaviour):
    """A file as PEP 691 spells it; the HTML is derived from this."""
    facts = dists.describe(path)
    entry = {
        "filename": path.name,
        "url": prefix + quote(path.name),
        "hashes": {} if behaviour.no_hashes else {"sha256": facts["sha256"]},
        "size": path.stat().st_size,
    }
    if facts["requires_python"]:
        entry["requires-python"] = facts["requires_python"]
    if facts["metadata"] and not behaviour.no_metadata:
        digest = hashlib.sha256(dists.sidecar(facts)).hexdigest()
        entry["core-metadata"] = True if behaviour.no_hashes else {"sha256": digest}
    return entry


def _anchor(entry):
    attributes = {"href": entry["url"] + "".join(f"#{k}={v}" for k, v in entry["hashes"].items())}
    if "requires-python" in entry:
        attributes["data-requires-python"] = entry["requires-python"]
    if metadata := entry.get("core-metadata"):
        value = "true" if metadata is True else f"sha256={metadata['sha256']}"
        attributes["data-dist-info-metadata"] = attributes["data-core-metadata"] = value
    if yanked := entry.get("yanked"):
        attributes["data-yanked"] = "" if yanked is True else yanked
    text = " ".join(f'{key}="{escape(value)}"' for key, value in attributes.items())
    return f"<a {text}>{escape(entry['filename'])}</a>"


def _html(anchors):
    lines = ["<!DOCTYPE html>", "<html><body>", *(f"{a}<br/>" for a in anchors), "</body></html>\n"]
    return Reply(body="\n".join(lines).encode(), content_type=PAGE_TYPES[".html"])


def _json(content):
    return Reply(
        body=json.dumps({"meta": {"api-version": "1.1"}, **content}).encode(), content_type=JSON_TYPE
    )


def _project_list(projects):
    return _html(f'<a href="{name}/">{name}</a>' for name in sorted(projects))


def _table(path):
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _simple_entries(root, paths, behaviour):
    """By a file's name, <root>/yanked.json gives a reason or true, and uploaded.json an RFC 3339 time."""
    yanks, times = _table(root / "yanked.json"), _table(root / "uploaded.json")
    for path in paths:
        entry = {**_entry(path, "../../pypi/", behaviour), "yanked": yanks.get(path.name) or False}
        if time := times.get(path.name) or dists.upload_time(path):
            entry["upload-time"] = time
        yield entry


def simple_page(root, rest, accept, behaviour):
    projects = dists.projects_in(root / "pypi")
    as_json = _prefers_json(accept) and not behaviour.html_only
    name = dists.normalise(rest.rstrip("/"))
    if not rest:
        reply = _json({"projects": [{"name": n} for n in projects]}) if as_json else _project_list(projects)
    elif name not in projects:
        return refusal(404)
    elif rest != f"{name}/":
        return redirect(301, f"/simple/{name}/")
    else:
        entries = list(_simple_entries(root, projects[name], behaviour))
        versions = sorted({dists.name_and_version(path)[1] for path in projects[name]})
        content = {"name": name, "versions": versions, "files": entries}
        reply = _json(content) if as_json else _html(map(_anchor, entries))
    reply.headers["Vary"] = "Accept"
    return reply


def file_or_sidecar(path, behaviour):
    if path.is_file():
        return from_disk(path)
    wheel = path.with_suffix("")
    if path.name.endswith(".whl.metadata") and wheel.is_file() and not behaviour.no_metadata:
        if metadata := dists.sidecar(dists.describe(wheel)):
            return Reply(body=metadata, content_type="application/octet-stream")
    return refusal(404)


def pytorch(root, rest, behaviour):
    """That index is an object store: no redirects, no JSON, and 403 for any key that it lacks."""
    variant, slash, rest = rest.partition("/")
    folder = root / "pytorch" / variant
    if not slash or not folder.is_dir():
        return refusal(403)
    projects = dists.projects_in(folder)
    if not rest:
        return _project_list(projects)
    if rest.endswith("/") and rest[:-1] in projects:
        entries = [_entry(path, f"/whl/{quote(variant)}/", behaviour) for path in projects[rest[:-1]]]
        for entry in entries:
            entry.pop("requires-python", None)
        return _html(map(_anchor, entries))
    reply = file_or_sidecar(folder / rest, behaviour)
    return reply if reply.status == 200 else refusal(403)
