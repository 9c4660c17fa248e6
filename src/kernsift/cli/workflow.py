"""The arguments of the commands that run the workflow."""

import math
from typing import Any


def add_commands(commands: Any) -> None:
    """Add `run`, `init`, `devices` and `step` to the parser's commands."""
    run = commands.add_parser("run", help="run the workflow here", usage="kernsift run [CONFIG] [-- snakemake options]")
    run.add_argument("config", nargs="?", metavar="CONFIG", help="default: the demonstration")

    init = commands.add_parser("init", help="write a config to start from")
    init.add_argument("config", nargs="?", metavar="CONFIG", default="kernsift.yaml", help="default: kernsift.yaml")

    commands.add_parser("devices", help="list the OpenCL devices, and whether they work")

    step = commands.add_parser("step")  # what a rule runs
    step.add_argument("stage")
    step.add_argument("record")
    step.add_argument("--work", required=True)
    step.add_argument("--threads", type=int, default=1)
    step.add_argument("--wait-seconds", type=float, default=math.inf)
    step.add_argument("--log", required=True)
