# Starlight for JMS's Java client, and a program that lets the integration tests drive it. The Makefile includes this.
STARLIGHT_VERSION := 3.1.0
# The client's POM cannot be resolved, so these and the broker's jars stand in for its dependencies.
STARLIGHT_JARS := com.datastax.oss:pulsar-jms:$(STARLIGHT_VERSION) jakarta.jms:jakarta.jms-api:2.0.3 org.apache.activemq:activemq-client:5.17.2

clients: build/starlight/classes/starlight/Driver.class

# The client's selector engine is in a filter that it carries as a resource.
build/starlight/jars/engine.jar: integration/starlight/starlight.mk
	rm -rf $(@D)
	for artifact in $(STARLIGHT_JARS); do \
		$(MVN) org.apache.maven.plugins:maven-dependency-plugin:2.8:copy -DoutputDirectory=$(@D) -Dartifact=$$artifact || exit 1; \
	done
	cd $(@D) && jar --extract --file pulsar-jms-$(STARLIGHT_VERSION).jar filters/jms-filter.nar
	cp $(@D)/filters/jms-filter.nar $@

build/starlight/classes/starlight/Driver.class: $(wildcard integration/starlight/*.java) build/starlight/jars/engine.jar build/broker.classpath
	@javac --release 17 -proc:none -Xlint:all,-path,-classfile -Werror -d build/starlight/classes \
		-cp "build/starlight/jars/*:$$(cat build/broker.classpath)" $(filter %.java,$^)
