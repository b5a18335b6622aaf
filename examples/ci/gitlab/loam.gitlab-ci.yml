# Include this file in .gitlab-ci.yml. For the drift check, add a nightly schedule for the default branch.
variables:
  LOAM_ROOT: . # the folder of the configuration
  LOAM_VERSION: 1.0.0
  LOAM_DOWNLOADS: https://github.com/loam-iac/loam/releases/download
  TF_IN_AUTOMATION: "1"
  TF_INPUT: "0"

.loam:
  image: buildpack-deps:bookworm-scm
  before_script:
    - |
      cd "$(mktemp -d)"
      archive=loam_${LOAM_VERSION}_linux_$(dpkg --print-architecture).tar.gz
      checksums=loam_${LOAM_VERSION}_checksums.txt
      for file in "$archive" "$checksums"; do
        curl --fail --silent --show-error --location --retry 3 --output "$file" "$LOAM_DOWNLOADS/v$LOAM_VERSION/$file"
      done
      grep -xF "$(sha256sum "$archive")" "$checksums"
      tar -xzf "$archive" loam
      export PATH=$PWD:$PATH
    - cd "$CI_PROJECT_DIR/$LOAM_ROOT"
    - loam init -lockfile=readonly

# A plan runs code with the job's credentials, so branches of forks get none.
.loam-on-request:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_PROJECT_ID

.loam-on-merge:
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

loam-review:
  extends: [.loam, .loam-on-request]
  script:
    - loam fmt -check -recursive
    - loam validate
    - loam plan -lock-timeout=2m -out=change.plan
    - loam show -markdown change.plan > "$CI_PROJECT_DIR/loam-plan.md"
  # Only the Markdown leaves the job. The plan file holds secrets.
  artifacts:
    paths: [loam-plan.md]
    expire_in: 1 day

# LOAM_COMMENT_TOKEN is an access token with the scope api. Mask it, and limit it to this job's environment.
loam-comment:
  extends: .loam-on-request
  image: buildpack-deps:bookworm-curl
  needs: [loam-review]
  environment:
    name: loam-comment
    action: access
  variables:
    GIT_STRATEGY: none
  script:
    # GitLab would take a line that starts with a slash for a quick action, such as /merge.
    - sed 's|^/|\&#47;|' loam-plan.md > comment.md
    - |
      curl --fail --silent --show-error --output /dev/null --data-urlencode body@comment.md --header @- \
        "$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes" <<<"PRIVATE-TOKEN: $LOAM_COMMENT_TOKEN"

loam-plan:
  extends: [.loam, .loam-on-merge]
  script:
    - loam plan -lock-timeout=2m -root=. -handoff="$CI_PROJECT_DIR/loam-handoff"
  # Unlike a plan file, a handoff holds no secret.
  artifacts:
    paths: [loam-handoff]

loam-apply:
  extends: [.loam, .loam-on-merge]
  stage: deploy
  needs: [loam-plan]
  when: manual # take this line out to apply with no approval
  environment: loam
  resource_group: loam
  interruptible: false
  script:
    - loam apply -lock-timeout=2m -root=. -handoff="$CI_PROJECT_DIR/loam-handoff"

loam-drift:
  extends: .loam
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - loam plan -lock=false -detailed-exitcode
