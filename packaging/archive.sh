#!/usr/bin/env bash
# archive.sh BINARY NAME FOLDER: writes FOLDER/NAME.tar.gz, with the binary, its manual, completions and schemas.
set -euo pipefail
binary=$1 name=$2 folder=$3
root=$(dirname "$0")/..
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p "$stage/$name/completions" "$folder"
cp -R "$binary" "$root/LICENSE" "$root/schemas" "$stage/$name"
"$binary" man --out "$stage/$name/man1"
for completion in bash:bugb.bash zsh:_bugb fish:bugb.fish powershell:_bugb.ps1; do
  "$binary" completions "${completion%:*}" >"$stage/$name/completions/${completion#*:}"
done
tar -C "$stage" -cz "$name" >"$folder/$name.tar.gz"
