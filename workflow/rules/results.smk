rule tables:
    """Join an experiment's jobs into its tables, and work out its answers."""
    input:
        inputs,
    output:
        record=f"{WORK}/tables/{{job}}/job.json",
    log:
        f"{LOGS}/tables/{{job}}.log",
    localrule: True
    conda:
        environment
    params:
        instructions=instructions,
    shell:
        step("tables")


rule figures:
    """Draw an experiment's figures."""
    input:
        inputs,
    output:
        record=f"{WORK}/figures/{{job}}/job.json",
    log:
        f"{LOGS}/figures/{{job}}.log",
    localrule: True
    conda:
        environment
    params:
        instructions=instructions,
    shell:
        step("figures")


# Each experiment has files of its own, so each has its own rule that gives them their usual names.
for name, saved in plan.experiments.items():

    rule:
        name:
            f"save_{name}"
        input:
            plan.records(saved.job),
        output:
            [shown(file) for file in saved.files],
            record=saved.mark,
        log:
            f"{LOGS}/save/{name}.log",
        localrule: True
        conda:
            environment
        params:
            instructions=as_given(saved.job.instructions),
        shell:
            step("save")


rule report:
    """Write the report, and the overview of every experiment's answers."""
    input:
        [file for saved in plan.experiments.values() for file in saved.outputs],
    output:
        plan.report.files,
        record=plan.report.mark,
    log:
        f"{LOGS}/report.log",
    localrule: True
    conda:
        environment
    params:
        instructions=as_given(plan.report.job.instructions),
    shell:
        step("report")


rule publish:
    """Copy the small results to the folder that is kept in git."""
    input:
        plan.targets,
    output:
        record=temp(f"{WORK}/publish/job.json"),
    log:
        f"{LOGS}/publish.log",
    localrule: True
    conda:
        environment
    params:
        instructions=as_given(plan.publish.instructions),
    shell:
        step("publish")
