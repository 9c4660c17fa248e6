# Snakemake finds this beside the Snakefile, and applies it to every run.

# Every file is written whole or not at all, so an interrupted run can simply go on.
rerun-incomplete: true
# The Snakefile takes a lock of its own, which a killed run does not leave behind.
nolock: true
