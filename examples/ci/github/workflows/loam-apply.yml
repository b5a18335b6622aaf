name: loam apply
on:
  push:
    branches: [main]

env:
  ROOT: . # the folder of the configuration
  TF_IN_AUTOMATION: "1"
  TF_INPUT: "0"

permissions:
  contents: read

concurrency:
  group: loam-apply

jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/loam-setup
      - name: Plan
        run: |
          echo "::stop-commands::$(openssl rand -hex 16)" # so that the runner obeys no line of the output
          cd "$ROOT"
          loam init -lockfile=readonly
          loam plan -lock-timeout=2m -root=. -handoff="$RUNNER_TEMP/handoff"
      # Unlike a plan file, a handoff holds no secret.
      - uses: actions/upload-artifact@v4
        with:
          name: loam-handoff
          path: ${{ runner.temp }}/handoff
          overwrite: true

  apply:
    needs: plan
    runs-on: ubuntu-latest
    # Give this environment required reviewers, or the job does not wait.
    environment: loam
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/loam-setup
      - uses: actions/download-artifact@v5
        with:
          name: loam-handoff
          path: ${{ runner.temp }}/handoff
      - name: Apply
        run: |
          echo "::stop-commands::$(openssl rand -hex 16)" # so that the runner obeys no line of the output
          cd "$ROOT"
          loam init -lockfile=readonly
          exec loam apply -lock-timeout=2m -root=. -handoff="$RUNNER_TEMP/handoff"
