name: Install loam
description: Downloads a release of loam, checks its SHA-256, and puts it on PATH
inputs:
  version:
    description: The exact version, such as 1.0.0
    required: true
  sha256:
    description: The SHA-256 of that release's checksums file. With it, a release that has been changed since is refused.
    default: ""
  downloads:
    description: Where the releases are, each in a folder that is named as its tag
    default: https://github.com/loam-iac/loam/releases/download
runs:
  using: composite
  steps:
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/packaging/install.sh"
      env:
        LOAM_VERSION: ${{ inputs.version }}
        LOAM_SHA256: ${{ inputs.sha256 }}
        LOAM_DOWNLOADS: ${{ inputs.downloads }}
