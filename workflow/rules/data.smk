rule download:
    output:
        checked=f"{plan.work}/downloads/{{file}}.checked",
    log:
        f"{plan.logs}/download/{{file}}.log",
    benchmark:
        f"{plan.logs}/download/{{file}}.tsv"
    localrule: True  # compute nodes are often offline
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.download(wildcards.file),
    shell:
        STEP


rule prepare:
    input:
        files=lambda wildcards: plan.datasets[wildcards.dataset].inputs,
    output:
        folder=directory(f"{plan.work}/data/{{dataset}}"),
    log:
        f"{plan.logs}/prepare/{{dataset}}.log",
    benchmark:
        f"{plan.logs}/prepare/{{dataset}}.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.datasets[wildcards.dataset].settings,
    shell:
        STEP
