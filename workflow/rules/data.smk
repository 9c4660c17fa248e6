rule download:
    """Fetch a public file into the cache, and check it."""
    output:
        record=f"{WORK}/download/{{job}}/job.json",
    log:
        f"{LOGS}/download/{{job}}.log",
    localrule: True  # compute nodes are often offline
    conda:
        environment
    params:
        instructions=instructions,
    shell:
        step("download")


rule features:
    """Derive a data set's files, and read its windows or features."""
    input:
        hashed_inputs,
    output:
        record=f"{WORK}/features/{{job}}/job.json",
    log:
        f"{LOGS}/features/{{job}}.log",
    conda:
        environment
    params:
        instructions=instructions,
    shell:
        step("features")
