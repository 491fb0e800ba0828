#!/bin/bash
# sbatch --nodes 4 deploy/slurm.sh job.toml [FLAGS OF runner submit]
# Starts Ray on the allocation, runs the job on its first node, and ends with the job's status.
#SBATCH --exclusive
#SBATCH --ntasks-per-node=1
set -euo pipefail

export RAY_AUTH_MODE=token RAY_AUTH_TOKEN=$(python -c 'import os; print(os.urandom(32).hex())')
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=
test -e ~/ray_bootstrap_config.yaml || echo {} > ~/ray_bootstrap_config.yaml
export RAY_TMPDIR=/tmp/ray-$SLURM_JOB_ID
export HEAD=$(python -c 'import socket; print(socket.gethostbyname(socket.gethostname()))')
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT

# Ray's own words go to standard error, which leaves standard output to the script.
ray start --block --head --node-ip-address "$HEAD" --port 6379 --include-dashboard false \
    --num-cpus "$SLURM_CPUS_ON_NODE" >&2 &
until test -e "$RAY_TMPDIR/ray/ray_current_cluster"; do
    kill -0 $!
    sleep 1
done

others=$((SLURM_JOB_NUM_NODES - 1))
if ((others)); then
    srun --nodes $others --ntasks $others --exclude "$SLURMD_NODENAME" --no-kill --wait 0 \
        sh -c 'exec ray start --block --address "$HEAD:6379" --num-cpus "$SLURM_CPUS_ON_NODE"' >&2 &
fi

runner submit --cluster "$HEAD:6379" "$@"
