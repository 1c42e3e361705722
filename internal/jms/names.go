// Package jms holds Starlight for JMS's conventions for carrying JMS on Pulsar.
// The rules and the client both read through it, so they cannot disagree.
package jms

// Message properties.
const (
	MessageType     = "JMSPulsarMessageType" // on every message that a JMS producer sent
	ConnectionID    = "JMSConnectionID"
	MessageID       = "JMSMessageId" // so spelt
	DeliveryTime    = "JMSDeliveryTime"
	Expiration      = "JMSExpiration"
	Priority        = "JMSPriority"
	DeliveryMode    = "JMSDeliveryMode"
	CorrelationID   = "JMSCorrelationID"
	Type            = "JMSType"
	ReplyTo         = "JMSReplyTo"
	ReplyToType     = "JMSReplyToType"
	GroupID         = "JMSXGroupID"
	GroupSequence   = "JMSXGroupSeq"
	Transaction     = "JMSTX"
	RealTopic       = "REAL_TOPIC"        // Pulsar's clients put it on dead letters and retry copies
	OriginMessageID = "ORIGIN_MESSAGE_ID" // and this

	TypeSuffix = "_jsmtype" // so spelt; names the companion that holds a property's type
)

// Subscription properties and consumer metadata.
const (
	KeyFiltering       = "jms.filtering"
	KeySelector        = "jms.selector"
	KeyRejectAction    = "jms.selector.reject.action"
	KeyForceDrop       = "jms.force.drop.rejected"
	KeyNoLocal         = "jms.filter.JMSConnectionID"
	KeyDestinationType = "jms.destination.type"
	KeyAcknowledgeMode = "jms.acknowledgeMode"
	KeyChecks          = "filterd.checks"
	KeySchemas         = "filterd.schemas"
	KeyDialect         = "filterd.dialect"
	KeyPlainNames      = "filterd.plainNames"
	KeyBatchIndexAck   = "filterd.batchIndexAck"
	KeyExact           = "filterd.exact"
	KeyDropEarly       = "filterd.dropEarly"
	KeyDeclared        = "filterd.declared" // the plugin has set the others as a declaration says
	KeyKeepExpired     = "filterd.keepExpired"
	KeyStatus          = "filterd.status"     // a consumer that leaves this empty finds the plugin's status there
	KeyModels          = "filterd.models"     // and here the digests of the models that it is judged by
	KeyReadsUntil      = "filterd.readsUntil" // a Reader is told of no last message after this position
)

// The values of [KeyPlainNames].
const (
	PlainNamesAll        = "all"
	PlainNamesProperties = "properties"
)
