#!/usr/bin/env bash
# Installs a finished build with the libraries that it needs, or removes an installation.
#   install.sh BUILD PREFIX
#   install.sh --remove PREFIX
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ -z ${2:-} ]]; then
  echo "PREFIX is empty; expected a folder such as ~/.local." >&2
  exit 2
fi
# zsh and sh leave the tilde of PREFIX=~/folder to us.
prefix=$(realpath -ms "${2/#\~\//$HOME/}")
root=${DESTDIR:-}$prefix
private=$root/lib/fovea

remove_files() {
  [[ -f $private/files.txt ]] || return 0
  while IFS= read -r file || [[ -n $file ]]; do
    rm -f "$root/$file"
  done <"$private/files.txt"
  find "$root"/{include/fovea,lib/cmake/Fovea,share/fovea} -type d -empty -delete 2>/dev/null || true
}

if [[ $1 == --remove ]]; then
  if [[ ! -f $private/files.txt ]]; then
    echo "$root: make install has put nothing here." >&2
    exit 2
  fi
  remove_files
  rm -rf "$private"
  exit
fi

build=$1
mkdir -p "$private"
cmake=$(sed -n 's/^CMAKE_COMMAND:INTERNAL=//p' "$build/CMakeCache.txt")
# A build without the environment keeps using the libraries that it was linked with.
if grep -q '^CMAKE_TOOLCHAIN_FILE.*/Environment.cmake$' "$build/CMakeCache.txt"; then
  "$cmake" -DOUTPUT="$build/libraries.txt" -P cmake/ListLibraries.cmake
  if ! cmp -s "$build/libraries.txt" "$private/libraries.txt"; then
    rm -rf "$private"/{env,libraries.txt}
    scripts/environment.sh --prefix "$private/env" "$build/libraries.txt"
    cp "$build/libraries.txt" "$private"
  fi
fi

remove_files
"$cmake" --install "$build" --prefix "$prefix" >/dev/null
while IFS= read -r file || [[ -n $file ]]; do
  echo "${file#"$prefix/"}"
done <"$build/install_manifest.txt" >"$private/files.txt"

echo "Installed $("$root/bin/fovea" --version) as $root/bin/fovea."
[[ :$PATH: == *":$prefix/bin:"* ]] || echo "Add $prefix/bin to PATH to call it by name."
