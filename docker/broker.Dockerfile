# Pulsar with the plugin, which starts its own daemon unless filterdAddress is set. After "make dist":
#   docker build --file docker/broker.Dockerfile --tag pulsar-filterd dist
# Before Pulsar 5 only pulsar-all has the offloaders, without which a broker cannot read tiered storage.
# Pulsar 5's image lacks the file-system offloader.
ARG PULSAR_IMAGE=apachepulsar/pulsar-all:4.0.7
FROM ${PULSAR_IMAGE}
COPY --chmod=755 filterd-*.nar /pulsar/filters/
WORKDIR /pulsar
# Of a repeated key, the last counts.
RUN for conf in conf/broker.conf conf/standalone.conf; do \
      printf '\n%s\n' entryFilterNames=jms entryFiltersDirectory=/pulsar/filters \
        acknowledgmentAtBatchIndexLevelEnabled=true dispatcherDispatchMessagesInSubscriptionThread=true >>"$conf"; \
    done
