# Snakemake finds this beside the Snakefile, and applies it to every run.

# Every file is written whole or not at all, so an interrupted run can simply go on.
rerun-incomplete: true
# A killed run would leave Snakemake's lock behind, and the next one would refuse to start.
nolock: true
