# The one .nar on other releases of Pulsar. The Makefile includes this.
SMOKE_VERSIONS := 3.0.7 4.2.4
PULSAR_VERSIONS ?= 3.0.7 3.3.6 4.0.7 4.2.4 5.0.1
# Pulsar 5 needs Java 21 or later. It is tested on 25, and the others on 17.
NEW_JAVA ?= $(lastword java $(wildcard /usr/lib/jvm/*-2[1-9]-*/bin/java))
# The tests of what the plugin does inside the broker.
VERSION_TESTS ?= Backlog|Cache|Subscriptions(Share|Far)|Known|Bursts|Swept|Exact|Thin|Surplus|Unsafe|Away|Hold|Pauses|Hung|Unload|Chunk|Queue|Park|Seek|Codec|Selector(Stands|Changed)|TTL|Reader|Analysing|TightLimits|Bundled|DeletedSchema|Shadow|DoctorBehind|TestReplay|Declarations|TestStatusShowsEach|TestGrep(Finds|Goes)
VERSION_SKIPS := Interop

java_for = $(if $(filter 5.%,$(1)),$(NEW_JAVA),java)
on_version = FILTERD_REQUIRE_BROKER=1 FILTERD_PULSAR=$(1) FILTERD_JAVA=$(call java_for,$(1)) go test -count=1 -timeout=25m ./integration

# One broker at a time.
.NOTPARALLEL:
.PHONY: test-versions smoke-versions

test-versions: $(PULSAR_VERSIONS:%=test-on-%)

smoke-versions: $(SMOKE_VERSIONS:%=smoke-on-%)

test-on-%: links-on-% nar clients
	$(call on_version,$*) -run='$(VERSION_TESTS)' -skip='$(VERSION_SKIPS)'

smoke-on-%: links-on-% nar
	$(call on_version,$*) -run='^TestTheBundledDaemon$$' -short

links-on-%: build/broker-%.classpath $(HOOK_JAR)
	@$(call java_for,$*) -cp "$$(cat $<)" integration/broker/Links.java $(HOOK_JAR)

.PRECIOUS: build/broker-%.classpath
build/broker-%.classpath: integration/broker/pom.xml hook/parent/pom.xml
	$(MVN) -f $< dependency:build-classpath -Dpulsar.version=$* -Dmdep.includeScope=runtime -Dmdep.outputFile="$(CURDIR)/$@"
	touch $@
