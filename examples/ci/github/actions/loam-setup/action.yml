name: loam-setup
description: Installs loam and signs in
runs:
  using: composite
  steps:
    - uses: loam-iac/loam@v1.0.0
      with:
        version: 1.0.0
    # Sign in to your backend and providers here. For OpenID Connect, also give the jobs `id-token: write`.
