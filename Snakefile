import os
import sys
from pathlib import Path

from kernsift.experiments.plan import KINDS, Plan


configfile: Path(workflow.basedir) / "config.yaml"


report: "workflow/report/workflow.rst"


plan = Plan(config)
workflow.global_resources.setdefault("gpu", 1)  # jobs take turns on one card, unless --resources says more
os.environ.update(KERNSIFT_PYTHON=sys.executable)  # the environment need not be activated
ENVIRONMENT = str(Path(workflow.basedir) / "envs" / "environment.yaml")
STEP = (
    '"$KERNSIFT_PYTHON" -P -m kernsift step {params.settings:q} --threads {threads} --log {log:q} '
    "--inputs {input:q} --outputs {output:q}"
)


wildcard_constraints:
    experiment=r"[^/]+",
    job=r"[^/]+",


rule all:
    input:
        f"{plan.results}/report.html",


include: "workflow/rules/data.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/results.smk"


onstart:
    plan.lock()


onsuccess:
    print(f"\nThe results are in {plan.results}/. Open {plan.results}/report.html.", file=sys.stderr)
