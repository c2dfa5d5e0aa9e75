version: "2"
linters:
  enable:
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - golang.org/x/sys/windows.CloseHandle
    misspell:
      ignore-rules:
        - cancelled
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
