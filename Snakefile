import os
import shlex
import sys
from pathlib import Path

from kernsift.experiments import WORKFLOW
from kernsift.experiments.environment import conda_environment
from kernsift.experiments.plan import Plan


configfile: WORKFLOW / "config.yaml"


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"


rule all:
    default_target: True
    input:
        plan.targets,


include: "workflow/rules/data.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/results.smk"


onsuccess:
    print(f"\nThe results are in {plan.results}/. Open {plan.results}/report.html.", file=sys.stderr)
