"""kernsift run, init and devices"""

import argparse
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from kernsift.experiments import SNAKEFILE, WORKFLOW


def run(config: str | None, options: Sequence[str] = ()) -> None:
    """Become Snakemake, running the workflow here with a config and Snakemake's own options."""
    command = [sys.executable, "-P", "-m", "snakemake", "--snakefile", SNAKEFILE]
    if config is not None:
        command += ["--configfile", str(_checked(config))]
    words = [word.replace("{workflow}", str(WORKFLOW / "workflow")) for word in options]
    cores = [] if _profile_sets_cores(words) else ["--cores", "all"]
    os.execv(sys.executable, [*command, *cores, *words])


def _profile_sets_cores(words: list[str]) -> bool:
    """Whether a profile says how many cores to use. The command line would override it."""
    profiles = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    profiles.add_argument("--profile", default=os.environ.get("SNAKEMAKE_PROFILE"))
    profiles.add_argument("--workflow-profile")
    named = [name for name in vars(profiles.parse_known_args(words)[0]).values() if name not in (None, "none")]
    if not named:
        return False
    from snakemake.cli import parse_args

    return parse_args(["--snakefile", SNAKEFILE, *words])[1].cores is not None


def _checked(config: str) -> Path:
    """The user's file, or else one of the bundled configs by its name."""
    import yaml

    bundled = WORKFLOW / "workflow" / "configs" / f"{config}.yaml"
    path = bundled if not Path(config).exists() and bundled.is_file() else Path(config)
    try:
        given = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(
            f"{path}{f', line {mark.line + 1}' if mark else ''}: not valid YAML: {getattr(error, 'problem', error)}"
        ) from None
    if not isinstance(given, dict):
        raise ValueError(f"{path}: expected settings such as 'experiments:'; kernsift init writes an example")
    return path


def init(config: str) -> None:
    """Write a config to start from, unless the file exists."""
    with open(WORKFLOW / "workflow" / "configs" / "starter.yaml") as starter, open(config, "x") as file:
        shutil.copyfileobj(starter, file)
    print(f"Wrote {config}. Edit it, then: kernsift run {config}")


def devices() -> None:
    from kernsift.compute.devices import ADVICE, find_devices

    print("cpu: NumPy, works")
    for device in find_devices():
        kind = (
            f"{'GPU' if device.gpu else 'not a GPU'}, {device.memory_mb:,} MB, "
            f"{'with' if device.float64 else 'no'} float64"
        )
        print(f"opencl: {device.name} ({kind}), {f'fails: {device.problem}' if device.problem else 'works'}")
    if not any(device.gpu and not device.problem for device in find_devices()):
        print(f"No working GPU, so device 'auto' uses NumPy. If this machine has one, {ADVICE}")
