version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, revive, unconvert, unparam]
  settings:
    misspell:
      ignore-rules: [filterd, mosquitto]
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    depguard:
      rules:
        language-and-format-stand-alone:
          files: ["**/selector/*.go", "**/batch/*.go", "!$test"]
          deny:
            - pkg: github.com/pulsar-filter/pulsar-filter
              desc: selector and batch import nothing of ours
        daemon-needs-no-pulsar-client:
          files: ["**/selector/*.go", "**/batch/*.go", "**/subscription/*.go", "**/internal/jms/*.go", "**/filterd/*.go", "!**/cmd/**"]
          deny:
            - pkg: github.com/apache/pulsar-client-go
              desc: it links some fifty modules
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
