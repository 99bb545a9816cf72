version: "2"
run:
  build-tags: [interop]
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nilerr, nolintlint, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    depguard:
      # The layers of docs/architecture.md, lowest first, and what each may import.
      rules:
        leaves:
          list-mode: lax
          files: ["**/pkg/internal/**", "!$test", "!**/fixture/**"]
          allow: [logtool/pkg/internal/]
          deny: [{pkg: logtool, desc: it lies in a higher layer}]
        formats:
          list-mode: lax
          files: ["**/pkg/segment/batch/**", "**/pkg/segment/index/**", "!$test"]
          allow: [logtool/pkg/internal/]
          deny: [{pkg: logtool, desc: it lies in a higher layer}]
        survey-and-evidence:
          list-mode: lax
          files: ["**/pkg/segment/scan/**", "**/pkg/segment/derive/**", "**/pkg/segment/evidence/**", "!$test"]
          allow: [logtool/pkg/internal/, logtool/pkg/segment/batch, logtool/pkg/segment/index]
          deny: [{pkg: logtool, desc: it lies in a higher layer}]
        chain:
          list-mode: lax
          files: ["**/pkg/segment/chain/**", "!$test"]
          allow: [logtool/pkg/internal/checkpoint, logtool/pkg/segment/batch, logtool/pkg/segment/index, logtool/pkg/segment/scan, logtool/pkg/segment/evidence]
          deny: [{pkg: logtool, desc: it lies in a higher layer}]
        segment:
          list-mode: lax
          files: ["**/pkg/segment/**", "!$test"]
          allow: [logtool/pkg/internal/, logtool/pkg/segment/]
          deny: [{pkg: logtool, desc: it lies in a higher layer}]
        partition:
          list-mode: lax
          files: ["**/pkg/partition/**", "!$test"]
          allow: [logtool/pkg/internal/, logtool/pkg/segment, logtool/pkg/partition/]
          deny: [{pkg: logtool, desc: it lies in a higher layer}]
        check-and-plan:
          list-mode: lax
          files: ["**/recover/internal/check/**", "**/recover/internal/plan/**", "**/recover/internal/say/**", "!$test"]
          allow: [logtool/pkg/internal/checkpoint, logtool/pkg/internal/layout, logtool/pkg/internal/source, logtool/pkg/segment, logtool/pkg/partition, logtool/pkg/recover/internal/say]
          deny: [{pkg: logtool, desc: it lies in a higher layer}]
        mend:
          list-mode: lax
          files: ["**/recover/internal/mend/**", "!$test"]
          allow: [logtool/pkg/internal/checkpoint, logtool/pkg/internal/layout, logtool/pkg/internal/source, logtool/pkg/segment, logtool/pkg/partition, logtool/pkg/recover/internal/say, logtool/pkg/recover/internal/check, logtool/pkg/recover/internal/plan]
          deny: [{pkg: logtool, desc: it lies in a higher layer}]
        cluster:
          list-mode: lax
          files: ["**/recover/internal/cluster/**", "!$test"]
          allow: [logtool/pkg/internal/checkpoint, logtool/pkg/internal/layout, logtool/pkg/segment, logtool/pkg/partition, logtool/pkg/recover/internal/say, logtool/pkg/recover/internal/check, logtool/pkg/recover/internal/mend]
          deny: [{pkg: logtool, desc: it lies in a higher layer}]
        journal:
          list-mode: lax
          files: ["**/recover/internal/journal/**", "!$test"]
          allow: [logtool/pkg/internal/, logtool/pkg/segment, logtool/pkg/recover/internal/plan]
          deny: [{pkg: logtool, desc: it lies in a higher layer}]
        recover:
          list-mode: lax
          files: ["**/pkg/recover/**", "!$test"]
          allow: [logtool/pkg/internal/, logtool/pkg/segment, logtool/pkg/partition, logtool/pkg/recover/internal/]
          deny: [{pkg: logtool, desc: it lies in a higher layer}]
        dump:
          list-mode: lax
          files: ["**/pkg/dump/**", "!$test"]
          allow: [logtool/pkg/internal/, logtool/pkg/segment, logtool/pkg/partition, logtool/pkg/dump/internal/]
          deny: [{pkg: logtool, desc: it lies in a higher layer}]
        commands:
          list-mode: lax
          files: ["**/cmd/**", "!$test"]
          allow: [logtool/cmd/, logtool/pkg/dump, logtool/pkg/recover, logtool/pkg/partition$, logtool/pkg/segment/batch]
          deny: [{pkg: logtool, desc: it lies in a higher layer}]
    errcheck:
      # A file that was only read has nothing to lose. Writers check their closes.
      exclude-functions: ["(io.Closer).Close", "(logtool/pkg/internal/source.File).Close", "(logtool/pkg/internal/vfs.File).Close", "(*os.File).Close"]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
