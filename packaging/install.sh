#!/usr/bin/env bash
# The work of action.yml, whose inputs are the variables LOAM_*. The others are the runner's.
set -euo pipefail

# No message repeats an input, since the runner would obey a line of it that looks like a command.
fail() {
  echo "Error: $1" >&2
  exit 1
}

version=${LOAM_VERSION#v}
[[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]] || fail "version must be an exact one, such as 1.0.0"
[[ $LOAM_SHA256 =~ ^([0-9a-f]{64})?$ ]] || fail "sha256 must be 64 hexadecimal digits, in lower case"

# Checksums that come over plain HTTP prove nothing, unless they are pinned.
protocols='=https'
if [[ -n $LOAM_SHA256 ]]; then
  protocols='=https,http'
elif [[ $LOAM_DOWNLOADS != https://* ]]; then
  fail "downloads must start with https://, unless sha256 is given"
fi

case $RUNNER_OS in
  Linux) system=linux format=tar.gz ;;
  macOS) system=darwin format=tar.gz ;;
  Windows) system=windows format=zip ;;
  *) fail "loam has no release for $RUNNER_OS" ;;
esac
case $RUNNER_ARCH in
  X64) processor=amd64 ;;
  ARM64) processor=arm64 ;;
  *) fail "loam has no release for $RUNNER_ARCH" ;;
esac

fetch() {
  curl --fail --silent --show-error --location --globoff --retry 3 --proto "$protocols" --output "$1" \
    --url "${LOAM_DOWNLOADS%/}/v$version/$1" || fail "$1 cannot be downloaded; check version and downloads"
}

sha256() {
  if [[ $system == darwin ]]; then shasum -a 256; else sha256sum; fi <"$1" | cut -d ' ' -f 1
}

folder=$(mktemp -d "$RUNNER_TEMP/loam.XXXXXX")
cd "$folder"
checksums=loam_${version}_checksums.txt
archive=loam_${version}_${system}_$processor.$format

fetch "$checksums"
[[ -z $LOAM_SHA256 || $(sha256 "$checksums") == "$LOAM_SHA256" ]] || fail "$checksums does not have the SHA-256 that was given"
fetch "$archive"
grep -qxF "$(sha256 "$archive")  $archive" "$checksums" || fail "$archive does not match $checksums"

if [[ $format == zip ]]; then unzip -q "$archive"; else tar -xzf "$archive"; fi
rm "$archive"
echo "$folder" >>"$GITHUB_PATH"
echo "Installed loam $version"
