package client

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	producerKeys = "producerConfig."
	consumerKeys = "consumerConfig."

	// These go into Config itself.
	producerPartitionsPeriod       = producerKeys + "autoUpdatePartitionsIntervalSeconds"
	consumerPartitionsPeriod       = consumerKeys + "autoUpdatePartitionsIntervalSeconds"
	consumerPatternPeriod          = consumerKeys + "patternAutoDiscoveryPeriod"
	consumerSubscriptionProperties = consumerKeys + "subscriptionProperties."
)

func (r *keyReader) producerOptions() (options []ProducerOption) {
	add := func(applies bool, option ProducerOption) {
		if applies {
			options = append(options, option)
		}
	}
	codec, isSet := r.choice(producerKeys+"compressionType", "NONE", "LZ4", "ZLIB", "ZSTD", "SNAPPY")
	add(isSet, Compression([...]Codec{Uncompressed, LZ4, Zlib, Zstd, Snappy}[codec]))
	timeout, isSet := r.duration(producerKeys+"sendTimeoutMs", time.Millisecond, 0)
	add(isSet, SendTimeout(timeout))

	// Where Java takes 0 for no limit, our default stays.
	pending, _ := r.count(producerKeys+"maxPendingMessages", anyInteger)
	add(pending > 0, MaxPending(pending))
	size, _ := r.count(producerKeys+"batchingMaxMessages", anyInteger)
	if r.isOff(producerKeys + "batchingEnabled") {
		size = 1
	}
	add(size > 0, func(o *producerOptions) { o.batchSize = size })
	delay, isSet := r.duration(producerKeys+"batchingMaxPublishDelayMicros", time.Microsecond, 1)
	add(isSet, func(o *producerOptions) { o.batchDelay = delay })
	bytes, _ := r.count(producerKeys+"batchingMaxBytes", anyInteger)
	add(bytes > 0, BatchBytes(bytes))
	builder, _ := r.choice(producerKeys+"batcherBuilder", "DEFAULT", "KEY_BASED")
	add(builder == 1, BatchByGroup())
	chunkBytes, _ := r.count(producerKeys+"chunkMaxMessageSize", anyInteger)
	add(r.isOn(producerKeys+"chunkingEnabled"), Chunking(max(chunkBytes, 0)))

	r.allowOnly(producerKeys+"accessMode", "Shared", "producers are never exclusive")
	r.allowOnly(producerKeys+"hashingScheme", "JavaStringHash", "a group would go to another partition than in Java")
	r.allowOnly(producerKeys+"messageRoutingMode", "RoundRobinPartition", "to keep messages on one partition, give them one GroupID")
	r.refuse("give the Encryption option a key reader", producerKeys+"encryptionKeys")
	r.refuse("messages are not numbered for deduplication", producerKeys+"initialSequenceId")
	r.refuse(`send to Queue("name:subscription"), which creates it`, producerKeys+"initialSubscriptionName")
	r.ignore(producerKeys, "producerName", "properties.", "blockIfQueueFull", "maxPendingMessagesAcrossPartitions", "cryptoFailureAction",
		"batchingPartitionSwitchFrequencyByPublishDelay", "autoUpdatePartitions", "multiSchema", "lazyStartPartitionedProducers")
	return options
}

func (r *keyReader) subscribeOptions() (options []SubscribeOption) {
	if size, isSet := r.count(consumerKeys+"receiverQueueSize", 0); isSet {
		options = append(options, Prefetch(max(size, 1)))
	}
	if name := r.text(consumerKeys + "consumerName"); name != "" {
		options = append(options, ConsumerName(name))
	}
	if delay, isSet := r.duration(consumerKeys+"negativeAckRedeliveryDelayMicros", time.Microsecond, 0); isSet {
		delay = max(delay, time.Millisecond)
		options = append(options, RedeliveryBackoff(delay, delay, 1))
	}
	options = append(options, r.backoff(consumerKeys+"negativeAckRedeliveryBackoff.")...)
	options = append(options, r.deadLetters(consumerKeys+"deadLetterPolicy.")...)

	r.allowOnly(consumerKeys+"retryEnable", "false", "there is no retry topic; use negativeAckRedeliveryBackoff")
	r.allowOnly(consumerKeys+"useSchema", "false", "a body arrives as its bytes, whatever its schema")
	r.allowOnly(consumerKeys+"readCompacted", "false", "consumers read the whole topic")
	r.allowOnly(consumerKeys+"replicateSubscriptionState", "false", "use pulsar-admin topics set-replicated-subscription-status")
	r.allowOnly(consumerKeys+"priorityLevel", "0", "all consumers rank alike")
	r.allowOnly(consumerKeys+"startPaused", "false", "subscribe when you are ready to receive")
	r.allowOnly(consumerKeys+"cryptoFailureAction", "FAIL", "a message that cannot be decrypted is neither delivered nor deleted")
	r.allowOnly(consumerKeys+"regexSubscriptionMode", "PersistentOnly", "a regex: matches persistent topics")
	r.refuse("the broker divides the groups", consumerKeys+"keySharedPolicy.")
	// Starlight too overrides the first four.
	r.ignore(consumerKeys, "subscriptionName", "subscriptionType", "subscriptionMode", "subscriptionInitialPosition", "properties.",
		"batchIndexAckEnabled", "ackReceiptEnabled", "acknowledgementsGroupTimeMicros", "maxAcknowledgmentGroupSize",
		"negativeAckPrecisionBitCnt", "tickDurationMillis", "ackTimeoutRedeliveryBackoff.", "deadLetterPolicy.retryLetterTopic",
		"maxTotalReceiverQueueSizeAcrossPartitions", "autoScaledReceiverQueueSizeEnabled", "batchReceivePolicy.", "poolMessages",
		"maxPendingChunkedMessage", "autoAckOldestChunkedMessageOnQueueFull", "expireTimeOfIncompleteChunkedMessageMillis",
		"autoUpdatePartitions", "resetIncludeHead")
	return options
}

// backoff has Java's defaults for the parts that are not set, or are negative.
func (r *keyReader) backoff(prefix string) []SubscribeOption {
	b, isSet := backoff{10 * time.Second, 10 * time.Minute, 2}, false
	for key, part := range map[string]*time.Duration{"minDelayMs": &b.first, "maxDelayMs": &b.longest} {
		if delay, has := r.duration(prefix+key, time.Millisecond, anyInteger); has && delay >= 0 {
			*part, isSet = max(delay, time.Millisecond), true
		}
	}
	if text := r.text(prefix + "multiplier"); text != "" {
		switch factor, err := strconv.ParseFloat(text, 64); {
		case err == nil && factor >= 1 && !math.IsInf(factor, 0):
			b.factor, isSet = factor, true
		case err != nil || !math.Signbit(factor):
			r.misfit(prefix+"multiplier", "a number from 1")
		}
	}
	if b.longest < b.first {
		r.fail(prefix+"maxDelayMs", "(%d) is below minDelayMs (%d)", b.longest.Milliseconds(), b.first.Milliseconds())
	}
	if !isSet {
		return nil
	}
	return []SubscribeOption{RedeliveryBackoff(b.first, b.longest, b.factor)}
}

func (r *keyReader) deadLetters(prefix string) []SubscribeOption {
	redeliveries, isSet := r.integer(prefix+"maxRedeliverCount", 1, math.MaxInt32)
	policy := DeadLetterPolicy{
		MaxDeliveries: int(min(redeliveries+1, math.MaxInt32)),
		Topic:         pulsarsFullName(r.text(prefix + "deadLetterTopic")),
		Subscription:  r.text(prefix + "initialSubscriptionName"),
	}
	if isSet {
		return []SubscribeOption{DeadLetters(policy)}
	}
	if cmp.Or(policy.Topic, policy.Subscription) != "" {
		r.fail(prefix+"maxRedeliverCount", "is missing, and a dead letter policy needs it")
	}
	return nil
}

// pulsarsFullName completes a name that Starlight leaves to Pulsar's client, which knows no jms.systemNamespace.
func pulsarsFullName(topic string) string {
	switch {
	case topic == "" || strings.Contains(topic, "://"):
		return topic
	case strings.Contains(topic, "/"):
		return persistentScheme + topic
	}
	return fullName(topic, "public/default")
}
