for kind, made in KINDS.items():

    rule:
        name:
            f"{kind}_tables"
        input:
            jobs=lambda wildcards: plan.collect(wildcards.experiment).inputs,
        output:
            settings=f"{plan.results}/{{experiment}}/settings.json",
            summary=report(
                f"{plan.results}/{{experiment}}/summary.tsv",
                caption="../report/summary.rst",
                category="{experiment}",
            ),
            others=[f"{plan.results}/{{experiment}}/{file}" for file in made.other_files],
        log:
            f"{plan.logs}/tables/{{experiment}}.log",
        benchmark:
            f"{plan.logs}/tables/{{experiment}}.tsv"
        wildcard_constraints:
            experiment=plan.names(kind),
        localrule: True
        conda:
            ENVIRONMENT
        params:
            settings=lambda wildcards: plan.collect(wildcards.experiment).settings,
        shell:
            STEP

    rule:
        name:
            f"{kind}_figures"
        input:
            tables=lambda wildcards: plan.files(wildcards.experiment, figures=False),
        output:
            figures=[
                report(
                    f"{plan.results}/{{experiment}}/{figure}.png",
                    caption=f"../report/{figure}.rst",
                    category="{experiment}",
                )
                for figure in made.figures
            ],
        log:
            f"{plan.logs}/figures/{{experiment}}.log",
        benchmark:
            f"{plan.logs}/figures/{{experiment}}.tsv"
        wildcard_constraints:
            experiment=plan.names(kind),
        localrule: True
        conda:
            ENVIRONMENT
        params:
            settings=lambda wildcards: plan.draw(wildcards.experiment),
        shell:
            STEP


rule page:
    input:
        results=lambda _: plan.renewed(workflow.dag.forcefiles),
    output:
        page=f"{plan.results}/report.html",
    log:
        f"{plan.logs}/report.log",
    benchmark:
        f"{plan.logs}/report.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.report().settings,
    shell:
        STEP


rule publish:
    input:
        results=plan.report().inputs,
        page=rules.page.output.page,
    log:
        f"{plan.logs}/publish.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.report("publish").settings,
    shell:
        STEP
