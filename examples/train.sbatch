#!/bin/bash
# One run on all the GPUs of a job, which puts itself back in the queue until it is done:
#   sbatch examples/train.sbatch cpc size=paper data.root=LibriSpeech data.alignments=TextGrids output=runs/cpc
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

srun --kill-on-bad-exit neurophone train "$@" \
  trainer.num_nodes="$SLURM_JOB_NUM_NODES" trainer.devices="$SLURM_NTASKS_PER_NODE"
status=$?
if [ "$status" -eq 138 ]; then # it saved itself at USR1, five minutes before the time limit
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
