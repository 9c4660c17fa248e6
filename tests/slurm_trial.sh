#!/usr/bin/env bash
# Run the Slurm profile, and Dask workers as Slurm jobs, on a one-node Slurm that lives only for this script.
# As root, with Debian's slurmctld, slurmd, slurm-client, munge and iproute2, and the extras slurm and jobqueue.
set -euo pipefail
if [ -z "${INSIDE_NAMESPACES:-}" ]; then
    # Its own network, with nothing but loopback; its processes end with the script.
    INSIDE_NAMESPACES=1 exec unshare --net --uts --mount --pid --fork --mount-proc bash "$0"
fi
checkout="$(cd "$(dirname "$0")/.." && pwd)"
export PATH="${VENV:-$checkout/.venv}/bin:$PATH"
scratch="$(mktemp -d)"
trap '[ $? = 0 ] || tail -n 20 "$scratch"/.snakemake/slurm_logs/*/*/*.log; rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
cd "$scratch"
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # without a second address, name lookup skips IPv4

mkdir state spool
mungekey --create --keyfile munge.key
munged --force --key-file munge.key --socket "$scratch/munge.socket" --pid-file munge.pid \
    --log-file munge.log --seed-file munge.seed
mount --types tmpfs trial /etc/slurm  # seen only here; the executor drops SLURM_CONF from its jobs
cat > /etc/slurm/slurm.conf <<CONF
ClusterName=trial
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
SlurmctldLogFile=$scratch/slurmctld.log
SlurmdLogFile=$scratch/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16 RealMemory=64000
PartitionName=all Nodes=localhost Default=YES State=UP
CONF
slurmctld
slurmd
for _ in $(seq 30); do sinfo --noheader 2> /dev/null | grep --quiet idle && break || sleep 1; done

processors_of() {  # of the jobs of a rule
    sed --quiet "s/.*JobId=\\([0-9]*\\) NodeList=.* #CPUs=\\([0-9]*\\).*/\\1 \\2/p" slurmctld.log |
        while read -r job count; do
        if compgen -G ".snakemake/slurm_logs/rule_$1/*/$job.log" > /dev/null; then echo "$count"; fi
    done | sort --unique
}

cat > profile.yaml <<CONFIG
experiments:
  - {name: large, kind: large_scale, data: breast_cancer, methods: [boosting]}
  - {name: points, kind: scaling, data: breast_cancer, workers: [3], threads: [4], sample_size: 100}
CONFIG
kernsift run profile.yaml -- --profile "{workflow}/profiles/slurm" --slurm-status-command squeue \
    --slurm-init-seconds-before-status-checks 5 --slurm-no-account --seconds-between-status-checks 5 \
    --slurm-keep-successful-logs
grep --quiet done results/large/summary.tsv
grep --quiet done results/points/summary.tsv
[ "$(processors_of large_scale)" = 8 ]  # the profile's number, whatever the submitting machine has
[ "$(processors_of scaling)" = 12 ]
echo "The profile's jobs got 8 processors for large-scale training, and 12 for 3 workers of 4 threads."

cat > workers.yaml <<CONFIG
scheduler: slurm
jobqueue: {memory: 2GB, log_directory: workers}
experiments:
  - {name: jobs, kind: scaling, data: breast_cancer, workers: [2], sample_size: 100, time_limit: 7200}
CONFIG
kernsift run workers.yaml -- --quiet rules progress
python - <<'PYTHON'
import socket
import subprocess
import time

import pandas as pd
import pytest

from kernsift.parallel import Tasks, cluster, current_workers


def queue(field):
    return subprocess.check_output(["squeue", "--noheader", f"--format={field}"], text=True).split()


assert pd.read_csv("results/jobs/summary.tsv", sep="\t")["workers_used"].tolist() == [2]
print("A scaling point ran on two Slurm jobs from its start to its end.")

options = {"memory": "1GB", "log_directory": "workers"}
while queue("%A"):
    time.sleep(1)
with cluster("slurm", 2, 1, options, wait_seconds=120, work_seconds=7200):
    first = current_workers()
    assert len(first) == 2 and queue("%l") == ["2:02:00"] * 2
    subprocess.run(["scancel", queue("%A")[0]], check=True)
    deadline = time.monotonic() + 120
    while len(current_workers() - first) < 1:
        assert time.monotonic() < deadline, "no worker took the place of the one that ended"
        time.sleep(1)
    assert list(Tasks().map(abs, [-1, -2])) == [1, 2]
print("Workers got the wall time of their work, and one that ended was replaced.")

with socket.socket() as deaf:  # as a scheduler on another node's loopback is to a worker
    deaf.bind(("127.0.0.1", 0))
    astray = {"contact_address": f"tcp://127.0.0.1:{deaf.getsockname()[1]}"}
    with pytest.raises(ConnectionError, match="interface"):
        with cluster("slurm", 1, 1, options | {"death_timeout": 2, "scheduler_options": astray}, wait_seconds=120):
            pass
with pytest.raises(TimeoutError, match="only 0 of 1"):
    with cluster("slurm", 1, 1, options | {"job_extra_directives": ["--hold"]}, wait_seconds=5):
        pass
print("A worker that cannot reach the scheduler, and one that stays in the queue, each end the wait with a message.")
PYTHON
