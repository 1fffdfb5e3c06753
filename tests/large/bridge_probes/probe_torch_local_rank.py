import argparse
import os
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

SCRIPT = """
import argparse, os
parser = argparse.ArgumentParser()
parser.add_argument("--local_rank", type=int, default=-1)
parser.add_argument("--size")
with open("rank" + os.environ["RANK"], "w") as file:
    print(sorted(vars(parser.parse_args()).items()), parser.parse_known_args()[1], file=file)
"""


def old_launch():
    Path("train.py").write_text(SCRIPT)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
    options = ["--nproc_per_node=2", "--master_addr=127.0.0.1", f"--master_port={port}"]
    command = [sys.executable, "-m", "torch.distributed.launch", *options, "train.py", "--size", "3"]
    subprocess.run(command, check=True, timeout=300)
    return [Path(name).read_text() for name in ("rank0", "rank1")]


def unchanged_parsers():
    def parse(*spellings):
        parser = argparse.ArgumentParser()
        for index, spelling in enumerate(spellings):
            parser.add_argument(spelling, dest=f"option{index}")
        known, others = parser.parse_known_args(["--local-rank=1"])
        return vars(known), others

    outside_a_launch = parse("--local_rank")
    with mock.patch.dict(os.environ, LOCAL_RANK="1"):
        return outside_a_launch, parse(), parse("--local-rank"), parse("--local_rank", "--local-rank")
