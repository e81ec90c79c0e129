#!/usr/bin/env bash
# One sweep as a Slurm job array. OUT must be on a file system that all the nodes share.
#
#   job=$(sbatch --parsable scripts/examples/sweep.sbatch CONFIG OUT)
#   sbatch --dependency=afterany:"$job" --wrap 'flitsim sweep CONFIG --out OUT'
#
# The second job runs whatever the array left undone, then writes OUT/results.csv. Choose the number
# of shards with `sbatch --array=1-N`. If the program is not on the PATH, export FLITSIM_PROGRAM.
#
#SBATCH --job-name=flitsim
#SBATCH --array=1-16
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
#SBATCH --requeue
set -euo pipefail

exec "${FLITSIM_PROGRAM:-flitsim}" sweep "${1:?give a config}" --out "${2:?give a directory}" \
  --jobs "${SLURM_CPUS_PER_TASK:-1}" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_MAX"
