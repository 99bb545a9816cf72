version: "2"
run:
  build-tags: [interop]
linters:
  default: standard
  enable: [errorlint, misspell, nilerr, nolintlint, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    errcheck:
      # A file that was only read has nothing to lose. Writers check their closes.
      exclude-functions: ["(io.Closer).Close", "(logtool/pkg/internal/vfs.File).Close", "(*os.File).Close"]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
