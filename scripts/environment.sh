#!/usr/bin/env bash
# Creates or extends a conda-forge environment, by default .env, from lists of packages.
#   environment.sh [--prefix DIR] FILE...
set -euo pipefail
cd "$(dirname "$0")/.."

micromamba_release=https://github.com/mamba-org/micromamba-releases/releases/download/2.3.3-0

fetch_micromamba() {
  local platform
  case "$(uname -sm)" in
    "Linux x86_64") platform=linux-64 ;;
    *) echo "The environment is for Linux on x86-64; see docs/building.md for others." >&2; exit 1 ;;
  esac
  echo "No micromamba, mamba or conda is on PATH; fetching micromamba from its GitHub release." >&2
  local url=$micromamba_release/micromamba-$platform
  mkdir -p .tools
  if command -v curl >/dev/null; then
    curl --fail --location --silent --show-error --output .tools/download "$url"
  else
    wget --quiet --output-document .tools/download "$url"
  fi || {
    rm -f .tools/download
    echo "Could not fetch $url. Put micromamba, mamba or conda on PATH and try again." >&2
    exit 1
  }
  chmod +x .tools/download
  mv .tools/download .tools/micromamba
}

manager=$(command -v micromamba || command -v mamba || command -v conda || true)
if [[ -z $manager ]]; then
  [[ -x .tools/micromamba ]] || fetch_micromamba
  manager=$PWD/.tools/micromamba
  export MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$PWD/.tools/cache}
fi

prefix=.env
if [[ $1 == --prefix ]]; then
  prefix=$2
  shift 2
fi
if grep -qx @EXPLICIT "$1"; then
  packages=(--file "$1")
else
  # One list of specifications is the only form that all three managers read alike.
  mapfile -t packages < <(sed -e 's/#.*//' -e '/^[[:space:]]*$/d' "$@")
fi
action=install
if [[ ! -d $prefix/conda-meta ]]; then
  action=create
  rm -rf "$prefix"
fi
echo "Installing $* into $prefix with $(basename "$manager")." >&2
"$manager" "$action" --yes --quiet --prefix "$(realpath -ms "$prefix")" --override-channels \
  --channel conda-forge "${packages[@]}"
