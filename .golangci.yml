version: "2"
run:
  build-tags: [integration, release]
linters:
  default: standard
  enable: [depguard, forbidigo, lll]
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^os\.(Getenv|LookupEnv|Environ|ExpandEnv|Setenv|Unsetenv|Clearenv)$
          msg: take variables from the run's sys.Env
        - pattern: ^(os\.(Getwd|Chdir|UserHomeDir|UserCacheDir|UserConfigDir)|filepath\.Abs)$
          msg: take folders from the run's sys.Env
        - pattern: ^sys\.Current$
          msg: only main asks the process; have the sys.Env passed in
        - pattern: ^slog\.(Debug|Info|Warn|Error)$
          msg: log through logs.Core, since the default logger may be that of a program which imports loam
        - pattern: ^hcl\.Expression\.Value$
          msg: evaluate through lang/bound, which holds the limits
    lll:
      line-length: 140
      tab-width: 4
    depguard:
      # Imports point down this list: cli, view, project, install, engine, lang, provider, state, cloud, base.
      rules:
        cli:
          files: ["**/internal/cli/**", "!$test"]
          deny:
            - pkg: github.com/loam-iac/loam/internal/testutil
        view:
          files: ["**/internal/view/**", "!$test"]
          deny:
            - pkg: github.com/loam-iac/loam/internal/cli
            - pkg: github.com/loam-iac/loam/internal/testutil
        project:
          files: ["**/internal/project/**", "!$test"]
          deny:
            - pkg: github.com/loam-iac/loam/internal/cli
            - pkg: github.com/loam-iac/loam/internal/view
            - pkg: github.com/loam-iac/loam/internal/testutil
        install:
          files: ["**/internal/install/**", "!$test"]
          deny:
            - pkg: github.com/loam-iac/loam/internal/cli
            - pkg: github.com/loam-iac/loam/internal/view
            - pkg: github.com/loam-iac/loam/internal/project
            - pkg: github.com/loam-iac/loam/internal/testutil
        engine:
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - pkg: github.com/loam-iac/loam/internal/cli
            - pkg: github.com/loam-iac/loam/internal/view
            - pkg: github.com/loam-iac/loam/internal/project
            - pkg: github.com/loam-iac/loam/internal/install
            - pkg: github.com/loam-iac/loam/internal/testutil
        lang:
          files: ["**/internal/lang/**", "!$test"]
          deny:
            - pkg: github.com/loam-iac/loam/internal/cli
            - pkg: github.com/loam-iac/loam/internal/view
            - pkg: github.com/loam-iac/loam/internal/project
            - pkg: github.com/loam-iac/loam/internal/install
            - pkg: github.com/loam-iac/loam/internal/engine
            - pkg: github.com/loam-iac/loam/internal/testutil
        provider:
          files: ["**/internal/provider/**", "!$test"]
          # A provider.Reviewer reads the plan, which is plain data.
          list-mode: lax
          allow: [github.com/loam-iac/loam/internal/engine/plan$]
          deny:
            - pkg: github.com/loam-iac/loam/internal/cli
            - pkg: github.com/loam-iac/loam/internal/view
            - pkg: github.com/loam-iac/loam/internal/project
            - pkg: github.com/loam-iac/loam/internal/install
            - pkg: github.com/loam-iac/loam/internal/engine
            - pkg: github.com/loam-iac/loam/internal/lang
            - pkg: github.com/loam-iac/loam/internal/testutil
        state:
          files: ["**/internal/state/**", "!$test"]
          deny:
            - pkg: github.com/loam-iac/loam/internal/cli
            - pkg: github.com/loam-iac/loam/internal/view
            - pkg: github.com/loam-iac/loam/internal/project
            - pkg: github.com/loam-iac/loam/internal/install
            - pkg: github.com/loam-iac/loam/internal/engine
            - pkg: github.com/loam-iac/loam/internal/lang
            - pkg: github.com/loam-iac/loam/internal/provider
            - pkg: github.com/loam-iac/loam/internal/testutil
        cloud:
          files: ["**/internal/cloud/**", "!$test"]
          deny:
            - pkg: github.com/loam-iac/loam/internal/cli
            - pkg: github.com/loam-iac/loam/internal/view
            - pkg: github.com/loam-iac/loam/internal/project
            - pkg: github.com/loam-iac/loam/internal/install
            - pkg: github.com/loam-iac/loam/internal/engine
            - pkg: github.com/loam-iac/loam/internal/lang
            - pkg: github.com/loam-iac/loam/internal/provider
            - pkg: github.com/loam-iac/loam/internal/state
            - pkg: github.com/loam-iac/loam/internal/testutil
        base:
          files: ["**/internal/base/**", "!$test"]
          deny:
            - pkg: github.com/loam-iac/loam/internal/cli
            - pkg: github.com/loam-iac/loam/internal/view
            - pkg: github.com/loam-iac/loam/internal/project
            - pkg: github.com/loam-iac/loam/internal/install
            - pkg: github.com/loam-iac/loam/internal/engine
            - pkg: github.com/loam-iac/loam/internal/lang
            - pkg: github.com/loam-iac/loam/internal/provider
            - pkg: github.com/loam-iac/loam/internal/state
            - pkg: github.com/loam-iac/loam/internal/cloud
            - pkg: github.com/loam-iac/loam/internal/testutil
        # The engine reaches servers, files and terminals only through interfaces.
        pure-engine:
          files: ["**/internal/engine/**", "**/internal/lang/**", "!**/internal/engine/telemetry/**", "!$test"]
          deny:
            - pkg: google.golang.org/grpc
            - pkg: github.com/aws/
            - pkg: k8s.io/
            - pkg: github.com/loam-iac/loam/internal/state/backend
            - pkg: github.com/loam-iac/loam/internal/state/store
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path: ^cmd/|^examples/|^internal/base/sys/(heap/)?[^/]+$|^internal/testutil/|_test\.go$
      # A relative folder is from the process's, as everywhere in Go.
      - linters: [forbidigo]
        text: filepath.Abs
        path: ^options\.go$
      # These evaluate what has been bounded already.
      - linters: [forbidigo]
        text: lang/bound
        path: ^internal/(lang/(bound|program|eval|funcs|ref)|provider/schema|project/spec)/
formatters:
  enable: [gofmt]
