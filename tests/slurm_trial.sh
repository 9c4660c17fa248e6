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

cat > trial.yaml <<CONFIG
scheduler: slurm
workers: 2
jobqueue: {memory: 2GB, walltime: "00:10:00", log_directory: workers}
experiments:
  - {name: small, kind: sweep, data: diabetes, splits: 1}
  - {name: large, kind: large_scale, data: derived_digits, positive: 8, methods: [mean_rule]}
CONFIG
kernsift run trial.yaml -- --profile "{workflow}/profiles/slurm" --slurm-status-command squeue \
    --slurm-init-seconds-before-status-checks 5 --slurm-no-account --seconds-between-status-checks 5
grep --quiet done results/large/summary.tsv
grep --quiet "Registered to" workers/*.err
echo "Slurm ran $(grep --count 'sched.*Allocate' slurmctld.log) jobs, $(ls workers/*.err | wc -l) of them Dask workers."
