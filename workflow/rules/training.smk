rule sweep:
    """Fit a relevance machine and its path on one split."""
    input:
        hashed_inputs,
    output:
        record=f"{WORK}/sweep/{{job}}/job.json",
    log:
        f"{LOGS}/sweep/{{job}}.log",
    conda:
        environment
    resources:
        gpu=plan.gpus,
    params:
        instructions=instructions,
    shell:
        step("sweep")


rule baselines:
    """Tune and score one method on every split."""
    input:
        hashed_inputs,
    output:
        record=f"{WORK}/baselines/{{job}}/job.json",
    log:
        f"{LOGS}/baselines/{{job}}.log",
    conda:
        environment
    resources:
        gpu=plan.gpus,
    params:
        instructions=instructions,
    shell:
        step("baselines")


rule learning_curve:
    """Score one method on growing numbers of rows."""
    input:
        hashed_inputs,
    output:
        record=f"{WORK}/learning_curve/{{job}}/job.json",
    log:
        f"{LOGS}/learning_curve/{{job}}.log",
    conda:
        environment
    resources:
        gpu=plan.gpus,
    params:
        instructions=instructions,
    shell:
        step("learning_curve")


rule geometry:
    """Describe the data as a linear method sees it."""
    input:
        hashed_inputs,
    output:
        record=f"{WORK}/geometry/{{job}}/job.json",
    log:
        f"{LOGS}/geometry/{{job}}.log",
    conda:
        environment
    params:
        instructions=instructions,
    shell:
        step("geometry")


rule large_scale:
    """Train one method on a large file. It is timed, so it takes every core."""
    input:
        hashed_inputs,
    output:
        record=f"{WORK}/large_scale/{{job}}/job.json",
    log:
        f"{LOGS}/large_scale/{{job}}.log",
    conda:
        environment
    threads: workflow.cores
    resources:
        gpu=plan.gpus,
        cpus_per_task=processors,
        wait_seconds=plan.config.wait_seconds,
    params:
        instructions=instructions,
    shell:
        step("large_scale", "--wait-seconds {resources.wait_seconds}")


rule scaling:
    """Time the mean rule on one number of workers and threads."""
    input:
        hashed_inputs,
    output:
        record=f"{WORK}/scaling/{{job}}/job.json",
    log:
        f"{LOGS}/scaling/{{job}}.log",
    conda:
        environment
    threads: workflow.cores
    resources:
        gpu=plan.gpus,
        cpus_per_task=processors,
        wait_seconds=plan.config.wait_seconds,
    params:
        instructions=instructions,
    shell:
        step("scaling", "--wait-seconds {resources.wait_seconds}")


rule matrix_steps:
    """Time matrix products and a Cholesky solve."""
    output:
        record=f"{WORK}/matrix_steps/{{job}}/job.json",
    log:
        f"{LOGS}/matrix_steps/{{job}}.log",
    conda:
        environment
    threads: workflow.cores
    resources:
        gpu=plan.gpus,
    params:
        instructions=instructions,
    shell:
        step("matrix_steps")


rule recommend:
    """Choose among the methods and cells by their validation scores, and refit the winner on all the rows."""
    input:
        hashed_inputs,
    output:
        record=f"{WORK}/recommend/{{job}}/job.json",
    log:
        f"{LOGS}/recommend/{{job}}.log",
    conda:
        environment
    threads: refit_threads
    resources:
        gpu=plan.gpus,
        cpus_per_task=processors,
        wait_seconds=plan.config.wait_seconds,
    params:
        instructions=instructions,
    shell:
        step("recommend", "--wait-seconds {resources.wait_seconds}")
