GOLANGCI_LINT := .tools/golangci-lint-v2.15.0

.PHONY: build run test lint fuzz clean

# Links LLVM statically, which halves the compiler's start-up time.
build:
	@scripts/install-missing build
	go build -trimpath -tags static -ldflags='-s -w' -o bin/ ./cmd/...

run: build
	bin/mlirjit run examples/add.mlir

test:
	@scripts/install-missing test
	@$(MAKE) --no-print-directory build
	MLIRJIT_TEST_BIN='$(CURDIR)/bin' go test -race -timeout 20m ./...

lint: $(GOLANGCI_LINT)
	@scripts/install-missing build
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet ./...
	$(GOLANGCI_LINT) run --allow-parallel-runners

fuzz: build
	MLIRJIT_TEST_BIN='$(CURDIR)/bin' scripts/fuzz $(FUZZTIME)

clean:
	rm -rf bin dist .tools

# Development tools stay out of go.mod, so that programs which import mlirjit do not inherit their dependencies.
.tools/golangci-lint-%:
	GOBIN='$(CURDIR)/.tools' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*
	mv .tools/golangci-lint $@
