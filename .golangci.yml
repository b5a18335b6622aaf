version: "2"
run:
  build-tags: [integration]
linters:
  default: standard
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
