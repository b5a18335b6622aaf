#!/usr/bin/env bash
# licenses.sh FILE writes the licences of all that is linked into loam on any system. It fails if a module has none.
set -euo pipefail
shopt -s nocaseglob nullglob
export LC_ALL=C CGO_ENABLED=0
out=$1

# texts_in FOLDER names the files there that a licence asks to be passed on.
texts_in() {
  local file
  for file in "$1"/{licen[cs]e,unlicense,copying,copyright,notice,patents}*; do
    [[ ! -f $file || $file == *.go ]] || echo "$file"
  done
}

# A package may have a licence of its own, anywhere between its folder and its module's.
folders=$(
  for system in linux darwin windows; do
    GOOS=$system go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}}|{{.Dir}}|{{$.Dir}}{{end}}{{end}}' ./cmd/loam || exit
  done | while IFS='|' read -r module top folder; do
    while [[ $folder == "$top"* ]]; do
      echo "$module|$top|$folder"
      folder=${folder%/*}
    done
  done | sort -u
)
goroot=$(go env GOROOT)
folders="Go@$(go env GOVERSION)|$goroot|$goroot"$'\n'$folders

{
  echo "loam is built from the modules below, unchanged. Their licences follow the list."
  echo "The source of each is at its path, and \"go mod download PATH@VERSION\" fetches it."
  echo
  cut -d '|' -f 1 <<<"$folders" | uniq
  while IFS='|' read -r module top folder; do
    texts=$(texts_in "$folder")
    if [[ -z $texts && $folder == "$top" ]]; then
      echo "$module has no licence file in $top" >&2
      exit 1
    fi
    [[ -n $texts ]] || continue
    while read -r text; do
      printf '\n\n======== %s: %s\n\n' "$module" "${text#"$top"/}"
      cat "$text"
    done <<<"$texts"
  done <<<"$folders"
} >"$out"
