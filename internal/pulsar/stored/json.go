package stored

import (
	"encoding/json"

	"github.com/pulsar-filter/pulsar-filter/internal/javaio"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// AsJSON is [subscription.PayloadAsJSON], and also takes JMS's map and stream messages.
func AsJSON(m subscription.Message) ([]byte, error) {
	var values any
	var err error
	switch kind := m.Properties[jms.MessageType]; {
	case kind == "map" && len(m.Payload) == 0:
		values = struct{}{}
	case kind == "map":
		values, err = javaio.ReadMap(m.Payload)
	case kind == "stream":
		values, err = javaio.ReadStream(m.Payload)
	default:
		return subscription.PayloadAsJSON(m)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(values)
}
