# Needs the extra "slurm". Copy this folder and add your account and partition to default-resources.
executor: slurm
jobs: 50
cores: 64  # the most threads that one job can get
latency-wait: 30
default-resources:
  mem_mb: 8000
  runtime: 120  # minutes
# A job that starts workers of its own, such as a point of `scaling`, asks for their number times their threads.
set-threads:
  large_scale: 8
  scaling: 1
  matrix_steps: 8
  recommend: 8
set-resources:
  large_scale: {mem_mb: 16000, runtime: 1500}
  scaling: {mem_mb: 16000, runtime: 1500}
  recommend: {mem_mb: 16000, runtime: 1500}
