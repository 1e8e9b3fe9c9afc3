version: "2"
linters:
  enable:
    - errorlint
    - gocritic
    - gochecknoinits
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    errcheck:
      # Only ever deferred on what was read, or on a pipe.
      exclude-functions:
        - (*os.File).Close
        - golang.org/x/sys/unix.Close
        - syscall.Close
        - os.RemoveAll
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      allow-unused: true # a conversion that one system needs is idle on another
    staticcheck:
      dot-import-whitelist: [safeswap/internal/testenv]
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: var-naming
        - name: error-strings
        - name: unused-parameter
        - name: unreachable-code
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
