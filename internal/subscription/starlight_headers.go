package subscription

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// starlightHeaders are read as Starlight's filter reads them. Where that throws, the value is unavailable.
var starlightHeaders = map[string]header{
	"JMSMessageID":     {typedProperty("JMSMessageID"), (*view).starlightMessageID},
	"JMSMessageId":     systemProperty(jms.MessageID, "string"),
	"JMSCorrelationID": {typedProperty(jms.CorrelationID), (*view).starlightCorrelationID},
	"JMSType":          {typedProperty(jms.Type), (*view).starlightType},
	"JMSTimestamp":     {Reads{EventTime: true}, func(v *view, _ *boundHeader) selector.Value { return selector.Long(v.message.EventTime) }},
	"JMSPriority":      {typedProperty(jms.Priority), (*view).starlightPriority},
	"JMSDeliveryMode":  {typedProperty(jms.DeliveryMode), (*view).starlightDeliveryMode},
	"JMSExpiration":    requiredProperty(jms.Expiration, "long"),
	"JMSDeliveryTime":  systemProperty(jms.DeliveryTime, "long"),
	"JMSReplyTo":       {typedProperty(jms.ReplyTo, jms.ReplyToType), (*view).starlightReplyTo},
	"JMSXGroupID":      {Reads{Key: true}, func(v *view, _ *boundHeader) selector.Value { return selector.String(stringOf(v.message.Key)) }},
	"JMSXGroupSeq":     requiredProperty(jms.GroupSequence, "int"),
	destinationHeader:  {value: (*view).topicAsDestination},

	// These have the values of an ActiveMQ message that nobody has filled in.
	"JMSRedelivered":            always(selector.Bool(false)),
	"JMSXDeliveryCount":         always(selector.Int(1)),
	"JMSXGroupFirstForConsumer": always(selector.Bool(false)),
	"JMSXProducerTXID":          always(selector.Value{}),
	"JMSActiveMQBrokerInTime":   always(selector.Long(0)),
	"JMSActiveMQBrokerOutTime":  always(selector.Long(0)),
	"JMSActiveMQBrokerPath":     always(selector.String("null")),
}

// typedProperty reads each name, and then its companion.
func typedProperty(names ...string) (reads Reads) {
	for _, name := range names {
		reads.Properties = append(reads.Properties, name, name+jms.TypeSuffix)
	}
	return reads
}

// systemProperty has its type with no companion.
func systemProperty(name, typeName string) header {
	return header{typedProperty(name), func(v *view, h *boundHeader) selector.Value {
		if at, found := v.scanFor(h.properties, typeName); at >= 0 {
			return v.typed(&v.message.Properties[at], found)
		}
		return selector.Value{}
	}}
}

// requiredProperty is a long unless a companion comes first, and is cast to the wanted type.
func requiredProperty(name, wanted string) header {
	reason := "Starlight's engine throws on a " + name + " that is missing or no " + wanted
	return header{typedProperty(name), func(v *view, h *boundHeader) selector.Value {
		if at, found := v.scanFor(h.properties, "long"); at >= 0 && found == wanted {
			return v.typed(&v.message.Properties[at], found)
		}
		return v.unavailable(reason)
	}}
}

// stringHeader gives the text of a property. If it is absent or no string, it gives the header's value instead.
func (v *view) stringHeader(numbers []int, typeName string) (text string, instead selector.Value, isText bool) {
	at, typeName := v.scanFor(numbers, typeName)
	if at < 0 {
		return "", selector.Value{}, false
	}
	text = stringOf(v.message.Properties[at].Value)
	if value, _ := jms.Read(text, typeName); value.Kind != jms.String {
		return "", v.unavailable("a header that Starlight's engine takes for a string has another type"), false
	}
	return text, selector.Value{}, true
}

func (v *view) starlightType(h *boundHeader) selector.Value {
	text, instead, isText := v.stringHeader(h.properties, "string")
	if !isText {
		return instead
	}
	return selector.String(text)
}

// starlightMessageID wants a property that Starlight never writes, with an id of ActiveMQ's form.
func (v *view) starlightMessageID(h *boundHeader) selector.Value {
	id, _, _ := v.stringHeader(h.properties, "")
	valid := strings.Contains(id, ":")
	for rest, numbers := id, 0; valid && numbers < 3 && strings.Contains(rest, ":"); numbers++ {
		at := strings.LastIndexByte(rest, ':')
		_, valid = jms.Read(rest[at+1:], "long")
		rest = rest[:at]
	}
	if !valid {
		return v.unavailable("Starlight's engine throws on JMSMessageID")
	}
	return selector.String(id)
}

func (v *view) starlightCorrelationID(h *boundHeader) selector.Value {
	stored, instead, isText := v.stringHeader(h.properties, "")
	if !isText {
		return instead
	}
	scratch, err := jms.AppendBase64Decoded(v.scratch, bytesOf(stored))
	if err != nil || strings.ContainsAny(stored, "\r\n") {
		return v.unavailable("Starlight's engine throws on a JMSCorrelationID that is not Base64")
	}
	if id := scratch[len(v.scratch):]; !utf8.Valid(id) {
		mended, _ := unicode.UTF8.NewDecoder().Bytes(id) // it replaces what is bad, and does not fail
		scratch = append(scratch[:len(v.scratch)], mended...)
	}
	return v.spelt(scratch)
}

// intHeader is not ok where Starlight throws. A value of another type that spells no int gives the fallback.
func (v *view) intHeader(h *boundHeader, fallback int64) (n int64, ok bool) {
	at, typeName := v.scanFor(h.properties, "int")
	if at < 0 {
		return fallback, true
	}
	text := stringOf(v.message.Properties[at].Value)
	typed, ok := jms.Read(text, typeName)
	if value, isInt := jms.Read(text, "int"); isInt && typed.Kind != jms.Boolean && typed.Kind < jms.Float {
		return value.Integer, ok
	}
	return fallback, ok
}

func (v *view) starlightPriority(h *boundHeader) selector.Value {
	if priority, ok := v.intHeader(h, jms.DefaultPriority); ok {
		return selector.Int(int32(int8(priority)))
	}
	return v.unavailable("Starlight's engine throws on a JMSPriority that is no number")
}

func (v *view) starlightDeliveryMode(h *boundHeader) selector.Value {
	const persistent = 2
	if mode, ok := v.intHeader(h, persistent); ok {
		return deliveryModeName(mode == persistent)
	}
	return v.unavailable("Starlight's engine throws on a JMSDeliveryMode that is no number")
}

func (v *view) starlightReplyTo(h *boundHeader) selector.Value {
	name, instead, isText := v.stringHeader(h.properties, "")
	if !isText {
		return instead
	}
	kind, instead, _ := v.stringHeader(h.properties[2:], "")
	switch {
	case instead != selector.Value{}:
		return instead
	case name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r == ',' || r == '?' }):
		return v.unavailable("Starlight's engine rewrites a JMSReplyTo that has a blank, a comma or a question mark")
	}
	return v.destinationName(name, kind != "topic")
}
