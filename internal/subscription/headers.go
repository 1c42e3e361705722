package subscription

import (
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// header is an identifier that is worked out, where others name a property.
type header struct {
	reads Reads
	value func(*view, *boundHeader) selector.Value
}

// boundHeader is a header as one layout finds it.
type boundHeader struct {
	header
	slot       int
	queue      bool
	properties []int // the numbers of reads.Properties
}

func property(names ...string) Reads { return Reads{Properties: names} }

func always(value selector.Value) header {
	return header{value: func(*view, *boundHeader) selector.Value { return value }}
}

const destinationHeader = "JMSDestination"

var headers = map[string]header{
	"JMSMessageID":     {Reads{Properties: []string{jms.MessageID, "JMSMessageID"}, Position: true}, (*view).messageID},
	"JMSCorrelationID": {property(jms.CorrelationID), (*view).correlationID},
	"JMSType":          {property(jms.Type), (*view).messageType},
	"JMSTimestamp":     {Reads{EventTime: true}, (*view).timestamp},
	"JMSPriority":      {property(jms.Priority), (*view).priority},
	"JMSDeliveryMode":  {property(jms.DeliveryMode), (*view).deliveryMode},
	"JMSExpiration":    {property(jms.Expiration), (*view).expiration},
	"JMSDeliveryTime":  {Reads{Properties: []string{jms.DeliveryTime}, EventTime: true}, (*view).deliveryTime},
	"JMSReplyTo":       {property(jms.ReplyTo, jms.ReplyToType), (*view).replyTo},
	"JMSXGroupID":      {Reads{Properties: []string{jms.GroupID}, Key: true}, (*view).groupID},
	destinationHeader:  {value: (*view).destination},
	// As in Starlight, so that a redelivery cannot change a verdict.
	"JMSRedelivered":    always(selector.Bool(false)),
	"JMSXDeliveryCount": always(selector.Int(1)),
}

func (v *view) messageID(h *boundHeader) selector.Value {
	for _, spelling := range h.properties {
		if id, present := v.property(spelling); present {
			return selector.String(id)
		}
	}
	switch {
	case v.isCopy():
		return v.unavailable("a retry copy or dead letter has lost its JMSMessageID")
	case v.chunked:
		return v.unavailable("a chunked message has no JMSMessageID until its last chunk")
	case v.position != nil:
		// Java's client gives a batch of one an index. Go's cannot tell it from a single message.
		indexed := v.batchSize > 1 || v.batched && v.takesSecondReading()
		return v.spelt(jms.AppendMessageID(v.scratch, v.position.Ledger, v.position.Entry, v.layout.partition, v.message.Index, indexed))
	case v.stored:
		return v.unavailable("JMSMessageID comes from the entry's position, which is not known")
	}
	return selector.Value{}
}

func (v *view) correlationID(h *boundHeader) selector.Value {
	stored, present := v.property(h.properties[0])
	if !present {
		return selector.Value{}
	}
	// Another producer may or may not have followed the JMS convention, and "REQ1" decodes too.
	scratch := jms.AppendCorrelationID(v.scratch, bytesOf(stored))
	if v.isFromJMS() || string(scratch[len(v.scratch):]) == stored || v.takesSecondReading() {
		return v.spelt(scratch)
	}
	v.scratch = scratch[:len(v.scratch)]
	return selector.String(stored)
}

func (v *view) messageType(h *boundHeader) selector.Value {
	if name, present := v.property(h.properties[0]); present {
		return selector.String(name)
	}
	return selector.Value{}
}

func (v *view) timestamp(*boundHeader) selector.Value {
	if v.message.EventTime == 0 && v.isCopy() {
		return v.unavailable("a retry copy or dead letter may have lost its JMSTimestamp")
	}
	return selector.Long(v.message.EventTime)
}

func (v *view) priority(h *boundHeader) selector.Value {
	return selector.Int(int32(jms.ReadPriority(v.text(h.properties[0]))))
}

func (v *view) deliveryMode(h *boundHeader) selector.Value {
	return deliveryModeName(jms.ReadPersistent(v.text(h.properties[0])))
}

func deliveryModeName(persistent bool) selector.Value {
	if persistent {
		return selector.String("PERSISTENT")
	}
	return selector.String("NON_PERSISTENT")
}

func (v *view) expiration(h *boundHeader) selector.Value {
	return selector.Long(jms.ReadTime(v.text(h.properties[0]), 0))
}

func (v *view) deliveryTime(h *boundHeader) selector.Value {
	if at := jms.ReadTime(v.text(h.properties[0]), 0); at != 0 {
		return selector.Long(at)
	}
	return v.timestamp(h)
}

func (v *view) replyTo(h *boundHeader) selector.Value {
	if name, present := v.property(h.properties[0]); present {
		return v.destinationName(name, v.text(h.properties[1]) != "topic")
	}
	return selector.Value{}
}

func (v *view) groupID(h *boundHeader) selector.Value {
	if len(v.message.Key) > 0 {
		return selector.String(stringOf(v.message.Key))
	}
	return selector.String(v.text(h.properties[0]))
}

func (v *view) destination(h *boundHeader) selector.Value {
	if v.isCopy() {
		return v.unavailable("a retry copy or dead letter has lost its JMSDestination")
	}
	return v.topicAsDestination(h)
}

func (v *view) topicAsDestination(h *boundHeader) selector.Value {
	switch {
	case v.layout.topic != "":
		return v.destinationName(v.layout.topic, h.queue)
	case v.stored:
		return v.unavailable("JMSDestination comes from the entry's topic, which is not known")
	}
	return selector.Value{}
}

func (v *view) destinationName(name string, queue bool) selector.Value {
	scheme := "topic://"
	if queue {
		scheme = "queue://"
	}
	return v.spelt(append(append(v.scratch, scheme...), name...))
}
