VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PREFIX ?= $(HOME)/.local
LINTER = bin/tools/golangci-lint
APIDIFF = bin/tools/apidiff

# With the flags of a release, tests, linters and releases share what has been compiled.
export CGO_ENABLED = 0
export GOFLAGS += -trimpath -buildvcs=false

# Property tests are seeded. Another seed explores other cases.
export RAPID_SEED ?= 1

# -short leaves out the tests in these packages that need root, the network or a real provider.
UNIT = ./agent/... ./cmd/... ./controller/... ./hosts/... ./internal/... ./wire/...

# The whole-program tests that say most about a provider. The first is the main job on a real sshd.
CORE = TestReplyIsWholeThroughEveryDisconnect TestPromptsQueueSteerFailAndAreCounted TestRequestsAreAnsweredOnceOrWithdrawn \
	TestConversationOutlivesItsProviderItsHolderAndItsHost TestAdoptedConversationMovesToTheRealInterfaceAndBack \
	TestTicketGoesFromRequestToWorkAcrossACutLink TestUsageLimitIsShownUntilATurnSucceeds

# Those that add most concurrency to the core, for the race detector.
CONCURRENT = TestBackgroundProcessesReportRaces TestStartsAtOnceMakeOneSession TestTwoControllersSeeTheSame \
	TestTerminalResumesAfterADropAndOwnsUpToLostKeys TestPanelInboxDecidesForSeveralHosts TestForwardHalfClosesAndOutlastsTheLink

# Tests build binaries of their own, which go's test cache does not see. The linter runs vet.
GOTEST = go test -count=1 -vet=off -timeout 20m -parallel 4
only = -run "^($$(echo $(1) | tr ' ' '|'))$$"

.PHONY: build install release demo setup check test subscriber core providers-old providers-latest race tools api lint lint-page bench chaos fuzz picture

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

setup:
	go run ./testenv/cmd/setup

check:
	go test -short $(UNIT)

# Each package of testenv fills the machine alone. Two at once starve the providers, whose starts then time out.
test: setup
	$(GOTEST) . $(UNIT)
	$(GOTEST) -p 1 ./testenv/...

subscriber:
	ORCA_TEST_LOGIN=subscription $(MAKE) test

core: setup
	$(GOTEST) ./agent/internal/launch ./agent/internal/provider/known -skip '/(gemini|opencode)'
	$(GOTEST) ./testenv/e2e $(call only,$(CORE))

providers-old providers-latest:
	ORCA_TEST_PROVIDERS=$(@:providers-%=%) $(MAKE) core

# The whole-program tests get race-built programs too. They run as a subscriber, which saves CI a run.
race: setup
	CGO_ENABLED=1 go test -vet=off -race -short $(UNIT)
	CGO_ENABLED=1 ORCA_TEST_LOGIN=subscription $(GOTEST) -race ./testenv/e2e $(call only,$(CORE) $(CONCURRENT))

# All that `lint` and `api` fetch for Go.
tools: $(LINTER) $(APIDIFF)
	go mod download

$(LINTER): Makefile
	GOBIN='$(CURDIR)/$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

$(APIDIFF): Makefile
	GOBIN='$(CURDIR)/$(@D)' go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f

api: $(APIDIFF)
	.ci/api '$(CURDIR)/$(APIDIFF)'

# Each other system leaves some shared code unused.
lint: lint-page $(LINTER)
	shellcheck .ci/api .ci/run $$(git ls-files '*.sh')
	$(LINTER) run ./...
	$(LINTER) run --build-tags crash ./internal/crash
	for target in 'GOOS=darwin GOARCH=arm64' 'GOOS=windows GOARCH=amd64'; do \
		env $$target go vet ./... && env $$target $(LINTER) run --disable unused,nolintlint ./... || exit 1; \
	done

# The page's scripts and style. Only these checks need Node, and npx keeps their tools outside the tree.
lint-page:
	cd controller/internal/web/page && \
	npx --yes --package typescript@7.0.2 -- sh -c 'tsc -p tsconfig.json && tsc -p tsconfig.worker.json' && \
	npx --yes @biomejs/biome@2.6.9 check --error-on-warnings $(BIOME)

bench: setup
	$(MAKE) build
	go run ./testenv/cmd/bench $(BENCH) bin/orca-ctl

# Faults at random, judged from outside. CHAOS takes flags: see docs/reliability.md.
chaos: setup
	go run ./testenv/cmd/chaos $(CHAOS)

# Every fuzz target, one after another. An input that fails is saved in the package's testdata.
FUZZTIME ?= 30s
fuzz:
	go list -f '{{range .TestGoFiles}}{{$$.Dir}}/{{.}} {{end}}{{range .XTestGoFiles}}{{$$.Dir}}/{{.}} {{end}}' ./... | \
	xargs grep -Ho '^func Fuzz[A-Za-z0-9_]*' | while IFS=: read -r file target; do \
		go test "$${file%/*}" -run '^$$' -fuzz "^$${target#func }$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x || exit 1; \
	done

# The README's pictures of the panel and the page. The page's needs the font Inter to look as on a phone.
picture: build
	go run ./testenv/cmd/picture -page docs/page.png bin/orca-ctl docs/panel.svg
