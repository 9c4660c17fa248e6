import json
from contextlib import chdir
from pathlib import Path

import pytest

from kernsift.experiments.dispatch import run_job
from kernsift.experiments.jobs import RECORD
from kernsift.experiments.plan import Plan


@pytest.fixture(scope="session")
def run_in_process():
    """Run a config's jobs without Snakemake, whose process for each job costs more than these small ones do.

    The function returns the jobs that had to run.
    """

    def run(folder, config):
        with chdir(folder):
            plan, ran = Plan(config), []

            def make(job, record):
                if not record.exists():
                    for other in job.inputs:
                        make(other, Path(plan.work, other.folder, RECORD))
                    run_job(job.stage, json.loads(job.instructions), record, Path(plan.work))
                    ran.append(job)

            for saved in (*plan.experiments.values(), plan.report):
                make(saved.job, Path(saved.mark))
        return ran

    return run
