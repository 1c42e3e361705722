MVN := mvn --batch-mode --quiet -Dstyle.color=never
# This version copies an artifact without reading its POM.
FETCH := $(MVN) org.apache.maven.plugins:maven-dependency-plugin:2.8:copy -DoutputDirectory=build/tools -Dmdep.stripClassifier=true

GOLANGCI_VERSION := v2.15.0
BENCHSTAT_VERSION := v0.0.0-20260908200009-22c9c6c9d4da
PEER_VERSION := 3.2.1
JAVA_FORMAT_VERSION := 1.28.0
PROTOC_VERSION := 3.25.5
PROTOC_PLATFORM := $(shell uname -sm | sed 's/Linux /linux-/; s/Darwin /osx-/; s/aarch64/aarch_64/; s/arm64/aarch_64/')

GOLANGCI := build/tools/golangci-lint-$(GOLANGCI_VERSION)
JAVA_FORMAT := build/tools/google-java-format-$(JAVA_FORMAT_VERSION).jar
PROTOC := build/tools/protoc-$(PROTOC_VERSION).exe

GO_FOLDERS := $(filter-out bin/ build/ dist/,$(wildcard */))
CONTESTANTS := build/bench/peer.nar build/bench/oracle.nar
JAVA_SOURCES := $(shell find hook integration -name '*.java' -not -path '*/target/*')
HOOK_INPUTS := $(shell find hook/src/main -type f) hook/pom.xml hook/parent/pom.xml proto/filterd.proto
HOOK_JAR := build/filterd-hook.jar
GO_BUILD := CGO_ENABLED=0 go build -trimpath

.PHONY: build nar broker targets demo test soak simulate bench bench-client bench-route bench-commands bench-engines lint format generate clean

build:
	$(GO_BUILD) -ldflags "-s -w" -o bin/filterd ./cmd/filterd

nar: bin/filterd.nar

bin/filterd.nar: $(HOOK_JAR) build/daemon
	$(call pack_nar,$@,build/nar,$$(go env GOOS)-$$(go env GOARCH)=build/daemon)

# A copy whose date moves only when its bytes do.
build/daemon: build
	@mkdir -p build && (cmp -s bin/filterd $@ || cp bin/filterd $@)

$(HOOK_JAR): $(HOOK_INPUTS)
	rm -rf hook/target
	$(MVN) -f hook/pom.xml package -Dmaven.test.skip=true
	mkdir -p build
	cp hook/target/filterd-hook.jar $@

# Takes the .nar, a folder to fill, and the daemons as PLATFORM=FILE.
define pack_nar
rm -rf $(2)
mkdir -p $(2)/META-INF/bundled-dependencies
cp -R hook/src/main/nar/. $(2)
cp $(HOOK_JAR) $(2)/META-INF/bundled-dependencies
echo "$(VERSION)" >$(2)/META-INF/filterd-version
for daemon in $(3); do folder=$(2)/META-INF/daemon/$${daemon%%=*} && mkdir -p $$folder && cp $${daemon#*=} $$folder/filterd || exit 1; done
jar --create --file $(1) -C $(2) .
endef

# The jars of a standalone Pulsar broker, for the demo and the tests.
broker: build/broker.classpath

build/broker.classpath: integration/broker/pom.xml hook/parent/pom.xml
	@echo "Resolving Apache Pulsar with Maven; the first time, this downloads 235 MB." >&2
	$(MVN) -f $< dependency:build-classpath -Dmdep.includeScope=runtime -Dmdep.outputFile="$(CURDIR)/$@"
	touch $@

# Mosquitto and Alertmanager, for the tests of routes, and promtool.
targets: build/targets/ready

build/targets/ready: integration/targets.sh
	$< $(@D)
	touch $@

demo: build nar broker
	go run ./integration/demo

# The race detector needs a C compiler, and makes pools forget, which allocates.
test: build nar broker build/broker-3.0.7.classpath $(CONTESTANTS) clients targets
	$(MVN) -f hook/pom.xml test
	FILTERD_REQUIRE_BROKER=1 go test -p=1 -count=1 -timeout=40m ./...
	$(MAKE) smoke-versions
	CGO_ENABLED=1 go test -race -count=1 -skip=DoesNotAllocate $$(go list ./... | grep -v /integration)
	FILTERD_REQUIRE_BROKER=1 CGO_ENABLED=1 go test -race -count=1 -run='^TestClient' ./integration
	go test -run='^$$' -bench=. -benchtime=1x ./selector ./internal/subscription >/dev/null
	go test -C integration/engines -short -bench=/equality -benchtime=1x >/dev/null
	go run ./integration/bench -smoke >/dev/null
	go run ./integration/clientbench -smoke >/dev/null
	go run ./integration/routebench -smoke >/dev/null
	go run ./integration/commandbench -smoke >/dev/null

# A million messages through a hundred faults, a thousand unloads, and a million simulated schedules. With SOAK_FLAGS, such as -help, only the first.
soak: build nar broker clients
	go run ./integration/soak $(SOAK_FLAGS)
	$(if $(SOAK_FLAGS),,FILTERD_REQUIRE_BROKER=1 go test -count=1 -timeout=20m ./integration -run=NeverStalls -unloads=1000)
	$(if $(SOAK_FLAGS),,$(MAKE) simulate SEED=0 SCHEDULES=1000000)

# The plugin on a simulated broker. SEED=N alone replays one schedule.
SCHEDULES ?= $(if $(SEED),1,10000)
simulate:
	$(MVN) -f hook/pom.xml test -Dtest=SimulationTest -Dfilterd.seed=$(or $(SEED),0) -Dfilterd.schedules=$(SCHEDULES)

# Through a real broker. BENCH_FLAGS=-help lists the options.
bench: build nar broker $(CONTESTANTS)
	go run ./integration/bench $(BENCH_FLAGS)

# Our client against plain pulsar-client-go.
bench-client: build nar broker
	go run ./integration/clientbench $(BENCH_FLAGS)

# A forwarding route against a bare consume-and-produce loop.
bench-route: build nar broker
	go run ./integration/routebench $(BENCH_FLAGS)

# filterd grep against filterd try, and filterd status.
bench-commands: build nar broker
	go run ./integration/commandbench $(BENCH_FLAGS)

# In process. The rounds take turns, so that noise falls on all alike.
bench-engines: $(CONTESTANTS)
	rm -f build/engines.txt
	for round in 1 2 3 4 5 6; do \
		go test -C integration/engines -bench=. -benchmem -benchtime=300ms >>build/engines.txt && \
		go test -p=1 -run='^$$' -bench='Batch|Many|Compile' -benchmem -benchtime=300ms ./selector ./internal/subscription >>build/engines.txt || exit 1; \
		echo "round $$round of 6" >&2; \
	done
	go run golang.org/x/perf/cmd/benchstat@$(BENCHSTAT_VERSION) -col /engine build/engines.txt

# Starlight for JMS's filter, under another name so that one broker can hold both.
build/bench/peer.nar:
	$(FETCH) -Dartifact=com.datastax.oss:pulsar-jms-filters:$(PEER_VERSION):nar:nar
	mkdir -p build/bench/peer
	cd build/bench/peer && jar --extract --file ../../tools/pulsar-jms-filters-$(PEER_VERSION).nar
	sed -i.jms 's/^name: jms/name: peer/' build/bench/peer/META-INF/services/entry_filter.yml
	jar --create --file $@ -C build/bench/peer .

build/bench/oracle.nar: $(shell find integration/java -type f) build/broker.classpath
	$(MVN) -f integration/java/pom.xml dependency:copy-dependencies -DoutputDirectory="$(CURDIR)/build/bench/jars"
	@javac --release 17 -Xlint:all,-processing,-path -Werror -d build/bench/classes -processorpath "$$(printf '%s:' build/bench/jars/*)" \
		-cp "build/bench/jars/*:$$(cat build/broker.classpath)" integration/java/*.java
	jar --create --file $@ -C build/bench/classes bench/OracleFilter.class -C integration/java/oracle .

lint: $(GOLANGCI) $(JAVA_FORMAT) $(PROTOC) lint-python
	@unformatted=$$(gofmt -l $(GO_FOLDERS)) && test -z "$$unformatted" || { echo "Run make format for: $$unformatted" >&2; exit 1; }
	$(GOLANGCI) run
	cd integration/engines && ../../$(GOLANGCI) run
	$(call generate,build/_generated)
	for file in build/_generated/*.go; do diff -u proto/$${file##*/} $$file || { echo "Run make generate" >&2; exit 1; }; done
	@java -jar $(JAVA_FORMAT) --dry-run --set-exit-if-changed $(JAVA_SOURCES)
	$(MVN) -f hook/pom.xml test-compile

format: $(JAVA_FORMAT) format-python
	gofmt -w $(GO_FOLDERS)
	@java -jar $(JAVA_FORMAT) --replace $(JAVA_SOURCES)

generate: $(PROTOC)
	$(call generate,proto)

define generate
mkdir -p $(1)
$(PROTOC) -I proto proto/filterd.proto \
	--plugin=protoc-gen-go="$$(go tool -n protoc-gen-go)" --go_out=paths=source_relative:$(1) \
	--plugin=protoc-gen-go-grpc="$$(go tool -n protoc-gen-go-grpc)" --go-grpc_out=paths=source_relative:$(1)
endef

$(GOLANGCI):
	GOBIN="$(CURDIR)/build/tools" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
	mv build/tools/golangci-lint $@

$(JAVA_FORMAT):
	$(FETCH) -Dartifact=com.google.googlejavaformat:google-java-format:$(JAVA_FORMAT_VERSION):jar:all-deps

$(PROTOC):
	$(FETCH) -Dartifact=com.google.protobuf:protoc:$(PROTOC_VERSION):exe:$(PROTOC_PLATFORM)
	chmod +x $@

include integration/clients/clients.mk
include integration/starlight/starlight.mk
include dist.mk
include versions.mk

clean:
	rm -rf bin build dist hook/target
