version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    # A folder imports only those before it: ring, blockstore, jobs, peer, simulate, cli.
    depguard:
      rules:
        ring:
          files: ["${base-path}/ring/**"]
          deny:
            - &blockstore {pkg: github.com/starling/starling/blockstore, desc: it is a later layer}
            - &jobs {pkg: github.com/starling/starling/jobs, desc: it is a later layer}
            - &peer {pkg: github.com/starling/starling/peer, desc: it is a later layer}
            - &simulate {pkg: github.com/starling/starling/simulate, desc: it is a later layer}
            - &cli {pkg: github.com/starling/starling/cli, desc: it is a later layer}
        blockstore:
          files: ["${base-path}/blockstore/**"]
          deny: [*jobs, *peer, *simulate, *cli]
        jobs:
          files: ["${base-path}/jobs/**"]
          deny: [*peer, *simulate, *cli]
        peer:
          files: ["${base-path}/peer/**"]
          deny: [*simulate, *cli]
        simulate:
          files: ["${base-path}/simulate/**"]
          deny: [*cli]
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    forbidigo:
      forbid:
        - pattern: ^time\.Sleep$
          msg: wait on a condition or a context
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # Nothing is lost when a reader or a connection fails to close. Files being written are closed by hand.
      - linters: [errcheck]
        source: '^\s*defer [\w.]+\.Close\(\)'
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
