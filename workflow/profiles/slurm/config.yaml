# Needs the extra "slurm". Copy this folder and add your account and partition to default-resources.
executor: slurm
jobs: 50
cores: 64
latency-wait: 30
default-resources:
  mem_mb: 4000
  runtime: 60  # minutes
set-threads:
  prepare: 1
  train: 1
  train_timed: 8
set-resources:
  prepare: {mem_mb: 4000, runtime: 120}
  train: {mem_mb: 8000, runtime: 120}
  train_timed: {mem_mb: 16000, runtime: 1500}
