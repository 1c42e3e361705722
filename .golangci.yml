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
        language-stands-alone:
          files: ["**/selector/*.go", "**/internal/selector/**/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/pulsar-filter/pulsar-filter/selector, github.com/pulsar-filter/pulsar-filter/internal/selector]
          deny:
            - pkg: github.com/pulsar-filter/pulsar-filter
              desc: the language imports nothing else of ours
        format-stands-alone:
          files: ["**/batch/*.go", "**/internal/batch/**/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/pulsar-filter/pulsar-filter/batch, github.com/pulsar-filter/pulsar-filter/internal/batch]
          deny:
            - pkg: github.com/pulsar-filter/pulsar-filter
              desc: the entry's format imports nothing else of ours
        daemon-needs-no-pulsar-client:
          files: ["**/selector/*.go", "**/internal/selector/**/*.go", "**/batch/*.go", "**/internal/batch/**/*.go", "**/subscription/*.go", "**/internal/jms/*.go", "**/filterd/*.go", "!**/cmd/**"]
          deny:
            - pkg: github.com/apache/pulsar-client-go
              desc: it links some fifty modules
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
