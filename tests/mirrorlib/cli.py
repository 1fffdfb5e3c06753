"""The command line of tests/mirror."""

import argparse
import dataclasses
import signal
import sys
from datetime import date
from pathlib import Path

from .all_sets import SETS
from .behaviour import Behaviour
from .clients import FillError
from .files import default_root
from .filling import add, fill
from .from_pip import Closure
from .server import Mirror


def _parser():
    parser = argparse.ArgumentParser(prog="tests/mirror", description="Real packages, served on loopback.")
    commands = parser.add_subparsers(required=True, dest="command")
    filler = commands.add_parser("fill", help="download sets of packages, unless they are there")
    filler.add_argument("sets", nargs="+", choices=SETS, metavar="SET", help=", ".join(SETS))
    adder = commands.add_parser("add", help="download some requirements and all that they need, for a trial")
    adder.add_argument("requirements", nargs="+", metavar="REQUIREMENT")
    adder.add_argument("--root", type=Path, required=True, metavar="DIR", help="a root that no suite uses")
    adder.add_argument("--python", required=True, metavar="X.Y", help="the Python that they are for")
    adder.add_argument("--as-of", type=date.fromisoformat, metavar="DATE", help="the newest by default")
    adder.add_argument("--no-deps", action="store_true", help="leave out what they need")
    adder.add_argument("--without", action="append", default=[], metavar="NAME", help="leave out a project")
    server = commands.add_parser("serve", help="print a base URL, and serve there until stopped")
    for command in (filler, server):
        command.add_argument("--root", type=Path, default=default_root(), metavar="DIR", help="%(default)s")
    server.add_argument("--port", type=int, default=0, metavar="N", help="a free one by default")
    server.add_argument("--log", metavar="FILE", help="append a line of JSON for each request")
    server.add_argument("--ca-file", type=Path, metavar="FILE", help="with --tls, write the CA here")
    group = server.add_argument_group("behaviours of live servers")
    for field in dataclasses.fields(Behaviour):
        flag = "--" + field.name.replace("_", "-")
        if field.type is bool:
            group.add_argument(flag, action="store_true", help=field.metadata["help"])
        else:
            group.add_argument(flag, type=field.type, default=field.default, **field.metadata)
    return parser


def _serve(options):
    behaviour = Behaviour(**{f.name: getattr(options, f.name) for f in dataclasses.fields(Behaviour)})
    with Mirror(options.root, behaviour, options.port, options.log) as mirror:
        if mirror.ca_file and options.ca_file:
            options.ca_file.write_bytes(mirror.ca_file.read_bytes())
        elif mirror.ca_file:
            print(f"CA certificate: {mirror.ca_file}", file=sys.stderr)
        print(mirror.url, flush=True)
        while True:
            mirror.pause(1)


def _add(options):
    part = Closure(
        options.python,
        " ".join(requirement.replace(" ", "") for requirement in options.requirements),
        as_of=str(options.as_of or ""),
        without=" ".join(options.without),
        dependencies=not options.no_deps,
    )
    for path in sorted(add(part, options.root)):
        print(path.name)


def main():
    options = _parser().parse_args()
    # Unwind as for Ctrl-C, so that children and scratch folders go too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if options.command == "serve":
            _serve(options)
        elif options.command == "add":
            _add(options)
        else:
            fill(*options.sets, root=options.root)
    except KeyboardInterrupt:
        return 0 if options.command == "serve" else 130
    except (FillError, OSError) as error:
        print(f"mirror: {error}", file=sys.stderr)
        return 1
    return 0
