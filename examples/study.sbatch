#!/bin/bash
# A study's networks as a job array, and then the study itself, which finds them trained and writes its report:
#   study="brainstem size=paper english.root=TIMIT spanish.root=DIMEx100 output=runs/brainstem"
#   networks=$(sbatch --parsable --array=0-9 examples/study.sbatch $study)
#   sbatch --dependency=afterok:$networks examples/study.sbatch $study
#SBATCH --ntasks=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

srun neurophone study "$@" task="${SLURM_ARRAY_TASK_ID:-null}" tasks="${SLURM_ARRAY_TASK_COUNT:-1}"
status=$?
if [ "$status" -eq 138 ]; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
