# docs/packages.md says how to use this.
version: 2
project_name: loam

before:
  hooks:
    - packaging/licenses.sh packaging/THIRD-PARTY-LICENSES.txt

builds:
  # What .ci/run installs and runs.
  - &build
    id: tested
    targets: [linux_amd64_v1, windows_amd64_v1]
    main: ./cmd/loam
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X {{ .ModulePath }}/internal/cli.released={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: others
    targets: [linux_arm64_v8.0, windows_arm64_v8.0, darwin_amd64_v1, darwin_arm64_v8.0]
    skip: '{{ and .IsSnapshot (isEnvSet "LOAM_QUICK_PACKAGES") }}'

archives:
  # packaging/install.sh and examples/ci/gitlab know these names.
  - name_template: "loam_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - README.md
      - CHANGELOG.md
      - src: packaging/THIRD-PARTY-LICENSES.txt
        strip_parent: true
      - src: packaging/completions/*
        dst: completions
        strip_parent: true

nfpms:
  - file_name_template: "loam_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [deb, rpm]
    description: Infrastructure-as-code engine that takes the place of Terraform or OpenTofu
    homepage: "https://{{ .ModulePath }}"
    maintainer: '{{ envOrDefault "LOAM_MAINTAINER" .ModulePath }}'
    section: admin
    recommends: [ca-certificates, git]
    contents:
      - src: README.md
        dst: /usr/share/doc/loam/README.md
      - src: CHANGELOG.md
        dst: /usr/share/doc/loam/CHANGELOG.md
      - src: packaging/THIRD-PARTY-LICENSES.txt
        dst: /usr/share/doc/loam/THIRD-PARTY-LICENSES.txt
      - src: packaging/completions/loam.bash
        dst: /usr/share/bash-completion/completions/loam
      - src: packaging/completions/_loam
        dst: /usr/share/zsh/vendor-completions/_loam
        packager: deb
      - src: packaging/completions/_loam
        dst: /usr/share/zsh/site-functions/_loam
        packager: rpm

sboms:
  # Spelled out, so that syft asks no server for anything.
  - artifacts: archive
    documents: ["{{ .ArtifactName }}.spdx.json"]
    args: [$artifact, --output, spdx-json=$document]
    env:
      - SYFT_CHECK_FOR_APP_UPDATE=false
      - SYFT_GOLANG_SEARCH_LOCAL_MOD_CACHE_LICENSES=true

checksum:
  name_template: "loam_{{ .Version }}_checksums.txt"

snapshot:
  version_template: "{{ incpatch .Version }}-dev"

# The release notes are in CHANGELOG.md.
changelog:
  disable: true

release:
  draft: true
  prerelease: auto
  github:
    owner: loam-iac
    name: loam
