#!/usr/bin/env bash
# fuzz.sh SECONDS TARGET...: fuzzes each target for that much processor time, and stops at a finding.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=$1
shift
work=build/sanitize/fuzz
for target in "$@"; do
  mkdir -p "$work/$target"
  log=$work/$target.log
  if ! build/sanitize/bin/fovea_fuzz --target="$target" --seeds="$work/$target" \
    --seconds="$seconds" -dict=tests/fuzz/words.dict -max_len=4096 -rss_limit_mb=2048 \
    -malloc_limit_mb=1024 -close_fd_mask=2 -print_funcs=0 -print_final_stats=1 \
    -artifact_prefix="$work/$target-" "$work/$target" >"$log" 2>&1; then
    tail -n 60 "$log" >&2
    echo "$target: failed; the whole log is $log" >&2
    exit 1
  fi
  awk -v target="$target" '$3 == "cov:" { edges = $4 } /executed_units/ { inputs = $2 }
    END { print target ": no finding in " inputs " inputs, which reached " edges " edges" }' "$log"
done
