PREFIX ?= /usr/local
# Not every shell expands the tilde of PREFIX=~/.local.
DESTINATION = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))
DEVICE ?= cuda
GPU_PROGRAMS ?= dist/gpu-$(DEVICE)

GOLANGCI_LINT := .tools/golangci-lint-v2.15.0
NFPM := .tools/nfpm-v2.48.0

VERSION ?= $(shell TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=0.0.0~%cd.%h)
MAINTAINER ?= $(shell git log -1 --format='%cn <%ce>')

.PHONY: build run test gpu-programs test-gpu lint fuzz tree install package check-package clean

# Links LLVM statically, which halves the compiler's start-up time.
build:
	@scripts/install-missing build
	go build -trimpath -tags static -ldflags='-s -w' -o bin/ ./cmd/...

run: build
	bin/mlirjit run examples/add.mlir

# Go's test cache does not see the executables that the tests start, hence -count.
test:
	@scripts/install-missing test
	@$(MAKE) --no-print-directory build
	MLIRJIT_TEST_BIN='$(CURDIR)/bin' go test -race -count 1 -timeout 20m ./...

gpu-programs: build
	PATH='$(CURDIR)/bin':"$$PATH" scripts/gpu-kernels build '$(GPU_PROGRAMS)' --device $(DEVICE) $(if $(CHIP),--chip $(CHIP))

# Runs what gpu-programs built, on a machine that has a GPU and needs no LLVM.
test-gpu:
	scripts/gpu-kernels run '$(GPU_PROGRAMS)'

lint: $(GOLANGCI_LINT)
	@scripts/install-missing build
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet ./...
	$(GOLANGCI_LINT) run --allow-parallel-runners

fuzz: build
	MLIRJIT_TEST_BIN='$(CURDIR)/bin' scripts/fuzz $(FUZZTIME)

tree: build
	rm -rf dist/tree
	packaging/stage dist/tree

# Replaces files rather than writing into them, so that it is safe while they run.
install: tree
	mkdir -p '$(DESTINATION)'
	cp -R --remove-destination dist/tree/. '$(DESTINATION)'

package: export MAINTAINER := $(MAINTAINER)
package: tree $(NFPM)
	rm -f dist/*.deb dist/*.tar.gz
	VERSION=$(VERSION) $(NFPM) package --config packaging/nfpm.yaml --packager deb --target dist/
	tar -czf dist/mlirjit-$(VERSION)-linux-amd64.tar.gz --owner=0 --group=0 \
		--transform 's,^tree,mlirjit-$(VERSION),' -C dist tree

check-package: package
	@scripts/install-missing check_package
	packaging/check install tarball deb git

clean:
	rm -rf bin dist .tools

# Development tools stay out of go.mod, so that programs which import mlirjit do not inherit their dependencies.
.tools/golangci-lint-%:
	GOBIN='$(CURDIR)/.tools' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*
	mv .tools/golangci-lint $@

.tools/nfpm-%:
	GOBIN='$(CURDIR)/.tools' go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$*
	mv .tools/nfpm $@
