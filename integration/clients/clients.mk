# Plain Java and Python consumers and producers for the integration tests, and the Python linters. The Makefile includes this.
CLIENTS := build/clients/classes/clients/SchemaProducer.class build/clients/classes/clients/PlainConsumer.class build/clients/new-java.classpath build/clients/venv/installed
VENV := build/clients/venv/bin

.PHONY: clients lint-python format-python

clients: $(CLIENTS)

build/clients/classes/clients/PlainConsumer.class: integration/clients/PlainConsumer.java build/broker.classpath
	@javac --release 17 -proc:none -Xlint:all,-path -Werror -d build/clients/classes -cp "$$(cat build/broker.classpath)" $<

build/clients/classes/clients/SchemaProducer.class: integration/clients/SchemaProducer.java integration/clients/reading.proto build/broker.classpath $(PROTOC)
	mkdir -p build/clients/generated
	$(PROTOC) -I integration/clients reading.proto --java_out=build/clients/generated --descriptor_set_out=build/clients/reading.descriptors
	@javac --release 17 -proc:none -Xlint:all,-path,-classfile -Werror -d build/clients/classes -cp "$$(cat build/broker.classpath)" $< build/clients/generated/clients/*.java

build/clients/new-java.classpath: integration/clients/pom.xml
	$(MVN) -f $< dependency:build-classpath -Dmdep.includeScope=runtime -Dmdep.outputFile="$(CURDIR)/$@"
	touch $@

build/clients/venv/installed: integration/clients/requirements.txt
	python3 -m venv --clear build/clients/venv
	$(VENV)/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

lint-python: build/clients/venv/installed
	$(VENV)/ruff check --no-cache integration/clients
	$(VENV)/ruff format --no-cache --check integration/clients
	$(VENV)/mypy --config-file integration/clients/pyproject.toml --cache-dir build/clients/mypy integration/clients

format-python: build/clients/venv/installed
	$(VENV)/ruff format --no-cache integration/clients
