rule train:
    input:
        data=lambda wildcards: plan.job(wildcards).inputs,
    output:
        folder=directory(f"{plan.work}/jobs/{{experiment}}/{{job}}"),
    log:
        f"{plan.logs}/train/{{experiment}}/{{job}}.log",
    benchmark:
        f"{plan.logs}/train/{{experiment}}/{{job}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        gpu=plan.gpus,
    params:
        settings=lambda wildcards: plan.job(wildcards).settings,
    shell:
        STEP


use rule train as train_timed with:
    output:
        folder=directory(f"{plan.work}/timed/{{experiment}}/{{job}}"),
    threads: workflow.cores
