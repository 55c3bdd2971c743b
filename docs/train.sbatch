#!/bin/bash
# Trains under SLURM, and carries on after a time limit, a pre-emption or a lost node:
#   sbatch train.sbatch RUN TASK DATA [OPTION...]
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

run=$1
shift
checkpoints() { find "$run" -name '*.ckpt' 2>/dev/null | sort; }
before=$(checkpoints)

# SIGTERM means scancel or a pre-emption, which SLURM requeues itself. Wait for the ranks to save.
is_ended=
trap 'is_ended=yes' TERM

# Only what srun starts gets the signals.
srun --kill-on-bad-exit=0 --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" \
  fovea train "$@" --out "$run" --resume
status=$?

if [[ -z $is_ended ]]; then
  case $status in
    # SIGUSR1: the time limit is near.
    138) scontrol requeue "$SLURM_JOB_ID" ;;
    # A rank failed or was killed. Without progress, another try would only fail again.
    1 | 137) [[ $(checkpoints) == "$before" ]] || scontrol requeue "$SLURM_JOB_ID" ;;
  esac
fi
exit "$status"
