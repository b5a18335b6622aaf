name: loam plan
on: pull_request

env:
  ROOT: . # the folder of the configuration
  TF_IN_AUTOMATION: "1"
  TF_INPUT: "0"

permissions:
  contents: read

concurrency:
  group: loam-plan-${{ github.event.number }}

jobs:
  plan:
    # A plan runs code with this job's credentials, so branches of forks get none.
    if: github.event.pull_request.head.repo.full_name == github.repository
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
          loam fmt -check -recursive
          loam validate
          loam plan -lock-timeout=2m -out="$RUNNER_TEMP/change.plan"
          loam show -markdown "$RUNNER_TEMP/change.plan" > "$RUNNER_TEMP/plan.md"
      # Only the Markdown leaves the job. The plan file holds secrets.
      - uses: actions/upload-artifact@v4
        with:
          name: loam-plan
          path: ${{ runner.temp }}/plan.md
          overwrite: true
          retention-days: 1

  # The token that can write never meets the branch's code.
  comment:
    needs: plan
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: loam-plan
          path: ${{ runner.temp }}
      - name: Comment
        run: gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/plan.md"
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          NUMBER: ${{ github.event.number }}
