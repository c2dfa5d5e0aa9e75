VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PREFIX ?= $(HOME)/.local
LINTER = github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

# With the flags of a release, tests, linters and releases share what has been compiled.
export CGO_ENABLED = 0
export GOFLAGS += -trimpath

# Property tests are seeded. Another seed explores other cases.
export RAPID_SEED ?= 1

.PHONY: build install release demo test lint bench chaos fuzz picture

# bin/orca-ctl, with its agents inside.
build:
	go run ./hosts/internal/cmd/release -o bin/orca-ctl -version '$(VERSION)'

install: build
	mkdir -p '$(PREFIX)/bin'
	install bin/orca-ctl '$(PREFIX)/bin/orca-ctl'

# Archives, packages and checksums, in dist/.
release:
	go run ./cmd/internal/dist -version '$(VERSION)' $(RELEASE)

demo: build
	go run ./testenv/cmd/demo bin/orca-ctl

# Tests build binaries of their own, which go's test cache does not see.
test:
	go run ./testenv/cmd/setup
	go test -count=1 -timeout 18m -parallel 4 ./...

# Each other system leaves some shared code unused.
lint:
	go run $(LINTER) run ./...
	go run $(LINTER) run --build-tags crash ./internal/crash
	for target in 'GOOS=darwin GOARCH=arm64' 'GOOS=windows GOARCH=amd64'; do \
		env $$target go vet ./... && go run -exec "env $$target" $(LINTER) run --disable unused,nolintlint ./... || exit 1; \
	done

bench:
	go run ./testenv/cmd/setup
	$(MAKE) build
	go run ./testenv/cmd/bench $(BENCH) bin/orca-ctl

# Faults at random, judged from outside. CHAOS takes flags: see docs/reliability.md.
chaos:
	go run ./testenv/cmd/setup
	go run ./testenv/cmd/chaos $(CHAOS)

# Every fuzz target, one after another. An input that fails is saved in the package's testdata.
FUZZTIME ?= 30s
fuzz:
	go list -f '{{range .TestGoFiles}}{{$$.Dir}}/{{.}} {{end}}{{range .XTestGoFiles}}{{$$.Dir}}/{{.}} {{end}}' ./... | \
	xargs grep -Ho '^func Fuzz[A-Za-z0-9_]*' | while IFS=: read -r file target; do \
		go test "$${file%/*}" -run '^$$' -fuzz "^$${target#func }$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x || exit 1; \
	done

# The README's picture of the panel.
picture: build
	go run ./testenv/cmd/picture bin/orca-ctl docs/panel.svg
