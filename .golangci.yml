version: "2"

run:
  tests: true
  build-tags: [integration, profile]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errname
    - errorlint
    - exhaustive
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    exhaustive:
      explicit-exhaustive-switch: true
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way: each layer lists all of this module that it may import. See docs/architecture.md.
    depguard:
      rules:
        leaves:
          files: ["${base-path}/internal/jsondoc/**", "${base-path}/internal/text/**", "${base-path}/internal/turn/**", "${base-path}/internal/spans/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/internal/jsondoc
            - github.com/backstop-gateway/backstop/internal/text$
            - github.com/backstop-gateway/backstop/internal/text/names
          deny: &module [{pkg: github.com/backstop-gateway/backstop}]
        wire:
          files: ["${base-path}/internal/wire/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/internal/jsondoc
            - github.com/backstop-gateway/backstop/internal/turn
            - github.com/backstop-gateway/backstop/internal/wire
          deny: *module
        detect:
          files: ["${base-path}/internal/detect/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/internal/jsondoc
            - github.com/backstop-gateway/backstop/internal/text
          deny: *module
        profile:
          files: ["${base-path}/internal/profile/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/internal/jsondoc
            - github.com/backstop-gateway/backstop/internal/text
            - github.com/backstop-gateway/backstop/internal/turn
          deny: *module
        settings:
          files: ["${base-path}/internal/rules/settings/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/internal/jsondoc
            - github.com/backstop-gateway/backstop/internal/profile$
            - github.com/backstop-gateway/backstop/internal/text
          deny: *module
        catalog:
          files: ["${base-path}/internal/profile/catalog/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/internal/jsondoc
            - github.com/backstop-gateway/backstop/internal/profile$
            - github.com/backstop-gateway/backstop/internal/rules/settings
            - github.com/backstop-gateway/backstop/internal/text
          deny: *module
        facts:
          files: ["${base-path}/internal/facts/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/internal/detect
            - github.com/backstop-gateway/backstop/internal/jsondoc
            - github.com/backstop-gateway/backstop/internal/profile$
            - github.com/backstop-gateway/backstop/internal/rules/settings
            - github.com/backstop-gateway/backstop/internal/text
            - github.com/backstop-gateway/backstop/internal/turn
            - github.com/backstop-gateway/backstop/internal/wire$
          deny: *module
        rules:
          files: ["${base-path}/internal/rules/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/internal/detect
            - github.com/backstop-gateway/backstop/internal/facts
            - github.com/backstop-gateway/backstop/internal/jsondoc
            - github.com/backstop-gateway/backstop/internal/profile$
            - github.com/backstop-gateway/backstop/internal/profile/catalog
            - github.com/backstop-gateway/backstop/internal/rules/
            - github.com/backstop-gateway/backstop/internal/text
            - github.com/backstop-gateway/backstop/internal/turn
            - github.com/backstop-gateway/backstop/policy
          deny: *module
        store:
          files: ["${base-path}/internal/store/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/feedback
            - github.com/backstop-gateway/backstop/internal/store
            - github.com/backstop-gateway/backstop/internal/text$
          deny: *module
        notify:
          files: ["${base-path}/internal/notify/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/feedback
            - github.com/backstop-gateway/backstop/internal/store$
          deny: *module
        judge:
          files: ["${base-path}/judge/**", "${base-path}/internal/guard/judging/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/internal/jsondoc$
            - github.com/backstop-gateway/backstop/judge
          deny: *module
        learn:
          files: ["${base-path}/internal/profile/learn/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/internal/detect
            - github.com/backstop-gateway/backstop/internal/facts
            - github.com/backstop-gateway/backstop/internal/jsondoc
            - github.com/backstop-gateway/backstop/internal/profile$
            - github.com/backstop-gateway/backstop/internal/profile/catalog
            - github.com/backstop-gateway/backstop/internal/rules
            - github.com/backstop-gateway/backstop/internal/store$
            - github.com/backstop-gateway/backstop/internal/text
            - github.com/backstop-gateway/backstop/internal/turn
            - github.com/backstop-gateway/backstop/judge$
          deny: *module
        guard:
          files: ["${base-path}/internal/guard/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/internal/notify
            - github.com/backstop-gateway/backstop/feedback
            - github.com/backstop-gateway/backstop/internal/detect
            - github.com/backstop-gateway/backstop/internal/facts
            - github.com/backstop-gateway/backstop/internal/guard/judging
            - github.com/backstop-gateway/backstop/internal/jsondoc
            - github.com/backstop-gateway/backstop/internal/profile$
            - github.com/backstop-gateway/backstop/internal/profile/learn
            - github.com/backstop-gateway/backstop/internal/rules
            - github.com/backstop-gateway/backstop/internal/spans
            - github.com/backstop-gateway/backstop/internal/store$
            - github.com/backstop-gateway/backstop/internal/text
            - github.com/backstop-gateway/backstop/internal/turn
            - github.com/backstop-gateway/backstop/judge$
          deny: *module
        assess:
          files: ["${base-path}/internal/assess/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/internal/guard/judging
            - github.com/backstop-gateway/backstop/internal/text
            - github.com/backstop-gateway/backstop/judge
          deny: *module
        replay:
          files: ["${base-path}/internal/replay/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/feedback
            - github.com/backstop-gateway/backstop/internal/detect
            - github.com/backstop-gateway/backstop/internal/facts
            - github.com/backstop-gateway/backstop/internal/guard$
            - github.com/backstop-gateway/backstop/internal/jsondoc
            - github.com/backstop-gateway/backstop/internal/profile$
            - github.com/backstop-gateway/backstop/internal/profile/learn
            - github.com/backstop-gateway/backstop/internal/replay
            - github.com/backstop-gateway/backstop/internal/rules
            - github.com/backstop-gateway/backstop/internal/store$
            - github.com/backstop-gateway/backstop/internal/text
            - github.com/backstop-gateway/backstop/internal/turn
            - github.com/backstop-gateway/backstop/internal/wire
            - github.com/backstop-gateway/backstop/judge$
          deny: *module
        draft:
          files: ["${base-path}/internal/draft/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/internal/detect
            - github.com/backstop-gateway/backstop/internal/facts
            - github.com/backstop-gateway/backstop/internal/guard$
            - github.com/backstop-gateway/backstop/internal/jsondoc
            - github.com/backstop-gateway/backstop/internal/profile$
            - github.com/backstop-gateway/backstop/internal/profile/learn
            - github.com/backstop-gateway/backstop/internal/replay
            - github.com/backstop-gateway/backstop/internal/rules
            - github.com/backstop-gateway/backstop/internal/text
            - github.com/backstop-gateway/backstop/internal/turn
            - github.com/backstop-gateway/backstop/judge$
          deny: *module
        history:
          files: ["${base-path}/proxy/internal/history/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/feedback
            - github.com/backstop-gateway/backstop/internal/detect
            - github.com/backstop-gateway/backstop/internal/facts$
            - github.com/backstop-gateway/backstop/internal/guard$
            - github.com/backstop-gateway/backstop/internal/rules$
            - github.com/backstop-gateway/backstop/internal/store$
            - github.com/backstop-gateway/backstop/internal/text$
            - github.com/backstop-gateway/backstop/internal/turn
            - github.com/backstop-gateway/backstop/internal/wire$
          deny: *module
        metrics:
          files: ["${base-path}/proxy/internal/metrics/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/feedback
            - github.com/backstop-gateway/backstop/internal/guard
            - github.com/backstop-gateway/backstop/internal/profile$
            - github.com/backstop-gateway/backstop/internal/rules
          deny: *module
        admin:
          files: ["${base-path}/proxy/internal/admin/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/internal/notify
            - github.com/backstop-gateway/backstop/feedback
            - github.com/backstop-gateway/backstop/internal/facts$
            - github.com/backstop-gateway/backstop/internal/guard$
            - github.com/backstop-gateway/backstop/internal/jsondoc
            - github.com/backstop-gateway/backstop/internal/profile$
            - github.com/backstop-gateway/backstop/internal/profile/learn
            - github.com/backstop-gateway/backstop/internal/replay/example
            - github.com/backstop-gateway/backstop/internal/rules
            - github.com/backstop-gateway/backstop/internal/store$
            - github.com/backstop-gateway/backstop/internal/text$
            - github.com/backstop-gateway/backstop/proxy/internal/admin
            - github.com/backstop-gateway/backstop/proxy/internal/metrics
          deny: *module
        proxy:
          files: ["${base-path}/proxy/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/internal/notify
            - github.com/backstop-gateway/backstop/feedback
            - github.com/backstop-gateway/backstop/internal/detect
            - github.com/backstop-gateway/backstop/internal/guard
            - github.com/backstop-gateway/backstop/internal/jsondoc
            - github.com/backstop-gateway/backstop/internal/profile/learn
            - github.com/backstop-gateway/backstop/internal/replay/recording
            - github.com/backstop-gateway/backstop/internal/rules
            - github.com/backstop-gateway/backstop/internal/spans
            - github.com/backstop-gateway/backstop/internal/store$
            - github.com/backstop-gateway/backstop/internal/text
            - github.com/backstop-gateway/backstop/internal/turn
            - github.com/backstop-gateway/backstop/internal/wire
            - github.com/backstop-gateway/backstop/judge
            - github.com/backstop-gateway/backstop/proxy/internal
          deny: *module
        scenarios:
          files: ["${base-path}/scenarios/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/feedback
            - github.com/backstop-gateway/backstop/internal/rules/settings
            - github.com/backstop-gateway/backstop/internal/text
            - github.com/backstop-gateway/backstop/judge$
            - github.com/backstop-gateway/backstop/scenarios
          deny: *module
        command-helpers:
          files: ["${base-path}/cmd/backstop/internal/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/feedback
            - github.com/backstop-gateway/backstop/internal/facts
            - github.com/backstop-gateway/backstop/internal/jsondoc
            - github.com/backstop-gateway/backstop/internal/profile$
            - github.com/backstop-gateway/backstop/internal/profile/learn
            - github.com/backstop-gateway/backstop/internal/rules
            - github.com/backstop-gateway/backstop/internal/text
            - github.com/backstop-gateway/backstop/internal/turn
          deny: *module
        command:
          files: ["${base-path}/cmd/backstop/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/cmd/backstop/internal
            - github.com/backstop-gateway/backstop/feedback
            - github.com/backstop-gateway/backstop/internal/assess
            - github.com/backstop-gateway/backstop/internal/draft
            - github.com/backstop-gateway/backstop/internal/guard
            - github.com/backstop-gateway/backstop/internal/profile$
            - github.com/backstop-gateway/backstop/internal/profile/learn
            - github.com/backstop-gateway/backstop/internal/replay
            - github.com/backstop-gateway/backstop/internal/rules
            - github.com/backstop-gateway/backstop/internal/store
            - github.com/backstop-gateway/backstop/internal/text
            - github.com/backstop-gateway/backstop/internal/turn
            - github.com/backstop-gateway/backstop/internal/wire$
            - github.com/backstop-gateway/backstop/judge
            - github.com/backstop-gateway/backstop/proxy$
            - github.com/backstop-gateway/backstop/scenarios$
          deny: *module
        testkit:
          files: ["${base-path}/internal/testkit/**", "${base-path}/test/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/backstop-gateway/backstop/feedback
            - github.com/backstop-gateway/backstop/internal/jsondoc
            - github.com/backstop-gateway/backstop/internal/profile/learn
            - github.com/backstop-gateway/backstop/internal/rules/settings
            - github.com/backstop-gateway/backstop/internal/store$
            - github.com/backstop-gateway/backstop/internal/testkit
            - github.com/backstop-gateway/backstop/proxy$
          deny: *module
        standard-library-only:
          files: ["${base-path}/feedback/**", "${base-path}/policy/**", "!$test"]
          allow: [$gostd]
        no-provider-sdk:
          files: ["${base-path}/judge/*.go", "!$test"]
          allow: [$gostd, github.com/go-json-experiment/json]
        only-the-proxy-serves-agents:
          files: [$all, "!${base-path}/proxy/*.go", "!${base-path}/test/**"]
          list-mode: lax
          deny: [{pkg: github.com/valyala/fasthttp}]
        # A package in no layer may import nothing of this module until it is given one.
        unplaced:
          files:
            - $all
            - "!$test"
            - "!${base-path}/internal/jsondoc/**"
            - "!${base-path}/internal/text/**"
            - "!${base-path}/internal/turn/**"
            - "!${base-path}/internal/spans/**"
            - "!${base-path}/internal/wire/**"
            - "!${base-path}/internal/detect/**"
            - "!${base-path}/internal/profile/*.go"
            - "!${base-path}/internal/profile/catalog/**"
            - "!${base-path}/internal/profile/learn/**"
            - "!${base-path}/internal/rules/settings/**"
            - "!${base-path}/internal/facts/**"
            - "!${base-path}/internal/rules/*.go"
            - "!${base-path}/internal/store/**"
            - "!${base-path}/internal/notify/**"
            - "!${base-path}/judge/**"
            - "!${base-path}/internal/guard/judging/**"
            - "!${base-path}/internal/guard/*.go"
            - "!${base-path}/internal/assess/**"
            - "!${base-path}/internal/replay/**"
            - "!${base-path}/internal/draft/**"
            - "!${base-path}/proxy/internal/history/**"
            - "!${base-path}/proxy/internal/metrics/**"
            - "!${base-path}/proxy/internal/admin/**"
            - "!${base-path}/proxy/*.go"
            - "!${base-path}/scenarios/**"
            - "!${base-path}/cmd/backstop/internal/**"
            - "!${base-path}/cmd/backstop/*.go"
            - "!${base-path}/internal/testkit/**"
            - "!${base-path}/test/**"
            - "!${base-path}/feedback/**"
            - "!${base-path}/policy/**"
          list-mode: lax
          deny: *module
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/backstop-gateway/backstop]
