plan = Plan(config)
WORK = plan.work
LOGS = plan.logs
os.environ.update(KERNSIFT_PYTHON=sys.executable)  # it need not be on the path; a conda environment names its own
workflow.global_resources.setdefault("gpu", 1)  # jobs take turns on one card, unless --resources says more


wildcard_constraints:
    job=r"[^/]+",


def step(stage, options=""):
    """The command that runs a job of the module kernsift.experiments.STAGE."""
    return (
        '"${{KERNSIFT_CONDA_PYTHON:-$KERNSIFT_PYTHON}}" '
        f"-P -m kernsift step {stage} {options} --work {shlex.quote(WORK)} "
        "{output.record:q} --threads {threads} --log {log:q} <<< {params.instructions:q}"
    )


def environment(wildcards):
    """Only a run that uses conda needs the file, and so a cache that it can write to."""
    return conda_environment() if workflow.deployment_settings.deployment_method else None


def instructions(wildcards):
    return plan.job(wildcards).instructions


def as_given(text):
    """A parameter whose braces are not wildcards."""
    return lambda wildcards: text


def inputs(wildcards):
    return plan.records(plan.job(wildcards))


def hashed_inputs(wildcards):
    """A job's name already holds the hash of its inputs, so their times, which copying changes, must not retrain it."""
    return [ancient(record) for record in inputs(wildcards)]


def processors(wildcards, threads):
    """What a cluster must give a job that starts workers of its own."""
    return plan.job(wildcards).processors or threads


def refit_threads(wildcards):
    """A model of a large file is refitted on every core. Small ones are refitted side by side."""
    stages = {job.stage for job in plan.job(wildcards).inputs}
    return workflow.cores if stages & {"large_scale", "scaling"} else 1


def shown(file):
    """Put an experiment's summary and its figures in Snakemake's own report."""
    path = Path(file)
    if path.name != "summary.tsv" and path.suffix != ".png":
        return file
    return report(file, caption=f"../report/{path.stem.partition('-')[0]}.rst", category=path.parent.name)
