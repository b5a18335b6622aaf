name: loam drift
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

env:
  ROOT: . # the folder of the configuration
  TF_IN_AUTOMATION: "1"
  TF_INPUT: "0"

permissions:
  contents: read

jobs:
  drift:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/loam-setup
      - name: Fail if anything would change
        run: |
          echo "::stop-commands::$(openssl rand -hex 16)" # so that the runner obeys no line of the output
          cd "$ROOT"
          loam init -lockfile=readonly
          exec loam plan -lock=false -detailed-exitcode
