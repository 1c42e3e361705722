package subscription

import (
	"time"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

const clockMacro = "{time}"

// macros are the clock and Pulsar's own fields. In braces, they shadow no property or field.
var macros = map[string]header{
	clockMacro:       {Reads{Clock: true}, (*view).clock},
	"{key}":          {Reads{Key: true}, func(v *view, _ *boundHeader) selector.Value { return textOrNull(v.message.Key) }},
	"{orderingKey}":  {Reads{OrderingKey: true}, func(v *view, _ *boundHeader) selector.Value { return textOrNull(v.message.OrderingKey) }},
	"{eventTime}":    {Reads{EventTime: true}, (*view).eventTime},
	"{publishTime}":  {Reads{PublishTime: true}, (*view).publishTime},
	"{producerName}": {Reads{ProducerName: true}, (*view).producerName},
}

// textOrNull takes empty for absent, since clients do not tell them apart.
func textOrNull(text []byte) selector.Value {
	if len(text) == 0 {
		return selector.Value{}
	}
	return selector.Text(stringOf(text))
}

func timeOrNull(at int64) selector.Value {
	if at == 0 {
		return selector.Value{}
	}
	return selector.Time(at, 0)
}

// clock looks ahead to the delivery time, since a broker filters a delayed message before it waits.
func (v *view) clock(*boundHeader) selector.Value {
	if v.now == 0 {
		v.now = time.Now().UnixMilli()
	}
	return selector.Time(max(v.now, v.currentEnvelope().DeliveryTime), 0)
}

func (v *view) eventTime(*boundHeader) selector.Value {
	if v.message.EventTime == 0 && v.isCopy() {
		return v.unavailable("a retry copy or dead letter may have lost its {eventTime}")
	}
	return timeOrNull(v.message.EventTime)
}

func (v *view) publishTime(*boundHeader) selector.Value {
	if v.isCopy() {
		return v.unavailable("a retry copy or dead letter has lost its {publishTime}")
	}
	return timeOrNull(v.currentEnvelope().PublishTime)
}

func (v *view) producerName(*boundHeader) selector.Value {
	if v.isCopy() {
		return v.unavailable("a retry copy or dead letter has lost its {producerName}")
	}
	return textOrNull(v.currentEnvelope().ProducerName)
}
