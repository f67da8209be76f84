#!/bin/sh
# One shard of a sweep, as a task of a Slurm job array. Its arguments are those of `cubesim sweep`:
#
#     sbatch --array=0-15 sweep.sbatch matmul --configs layers.csv
#     cubesim merge shards/*.db        # once the array has ended
#
# Submitting the same array again runs only what is missing. To submit only some of its tasks, say
# how many there were: SHARD_COUNT=16 sbatch --array=3,7 sweep.sbatch ...
#
#SBATCH --job-name=cubesim-sweep
#SBATCH --output=cubesim-sweep-%A_%a.log
set -eu

index=${SLURM_ARRAY_TASK_ID:?submit this script with sbatch --array=0-N}
count=${SHARD_COUNT:-$((SLURM_ARRAY_TASK_MAX + 1))}
if [ -z "${SHARD_COUNT:-}" ] && [ "$SLURM_ARRAY_TASK_COUNT" -ne "$count" ]; then
    echo "the array must run from 0 without gaps, unless SHARD_COUNT is set" >&2
    exit 2
fi

# A store for each shard: SQLite cannot share one between hosts.
folder=${SHARD_FOLDER:-shards}
mkdir -p "$folder"
exec "${CUBESIM:-cubesim}" sweep "$@" --shard "$index/$count" --db "$folder/$index.db" \
    --jobs "${SLURM_CPUS_PER_TASK:-1}"
