# "make dist": what a release holds. The Makefile includes this.
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
DIST ?= dist
BUNDLED_PLATFORMS := linux-amd64 linux-arm64
PLATFORMS ?= $(BUNDLED_PLATFORMS) darwin-amd64 darwin-arm64
SHA256 = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

.PHONY: dist

dist: $(HOOK_JAR)
	rm -rf build/dist
	./licences.sh build/dist/licences $(sort $(PLATFORMS) $(BUNDLED_PLATFORMS))
	mkdir -p "$(DIST)"
	cd "$(DIST)" && rm -f filterd-*.tar.gz filterd-*.nar SHA256SUMS
	for platform in $(sort $(PLATFORMS) $(BUNDLED_PLATFORMS)); do \
		name=filterd-$(VERSION)-$$platform && \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(GO_BUILD) -ldflags "-s -w -X main.version=$(VERSION)" -o build/dist/$$name/filterd ./cmd/filterd && \
		cp -R README.md CHANGELOG.md CONTRIBUTING.md docs monitoring build/dist/licences build/dist/$$name && \
		tar -czf "$(DIST)/$$name.tar.gz" -C build/dist $$name || exit 1; \
	done
	$(call pack_nar,"$(DIST)/filterd-$(VERSION).nar",build/dist/nar,$(foreach each,$(BUNDLED_PLATFORMS),$(each)=build/dist/filterd-$(VERSION)-$(each)/filterd))
	jar --update --file "$(DIST)/filterd-$(VERSION).nar" -C build/dist licences
	cd "$(DIST)" && $(SHA256) filterd-*.tar.gz filterd-*.nar >SHA256SUMS
