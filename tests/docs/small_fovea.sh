#!/usr/bin/env bash
# Stands for `fovea` while the manual's commands run: the same words, with flags that make them brief.
brief=()
case "$1 $2" in
  "example series") brief=(--patients 5) ;;
  "example diffusion") brief=(--conditions 2) ;;
  "train classify") brief=(--image-size 16 --resamples 20) ;;
  "train segment") brief=(--width 4 --patch 16) ;;
  "train superres") brief=(--blocks 1 --width 8) ;;
  "train denoise") brief=(--width 4) ;;
  "train detect") brief=(--image-size 32) ;;
  "train diffusion") brief=(--width 8) ;;
esac
if [[ $* == *--minutes* ]]; then brief+=(--minutes 0.01); elif [[ $1 == train ]]; then brief+=(--steps 2); fi
[[ $* == "train series "*--root* ]] && echo "steps = 2" >brief.toml && brief+=(--slice-config brief.toml)
[[ $* == *--folds* ]] && brief+=(--folds 2)
[[ $* == *--sample-steps* ]] && brief+=(--sample-steps 2)
[[ $1 =~ ^(train|eval|predict|check|tile)$ ]] && brief+=(--threads 1)
words=()
while (($#)); do
  if [[ $1 == --* && " ${brief[*]} " == *" $1 "* ]]; then shift; else words+=("$1"); fi
  shift
done
exec "$REAL_FOVEA" "${words[@]}" "${brief[@]}"
