package main

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/apache/pulsar-client-go/pulsar"
)

const orderSchema = `{"type": "record", "name": "Order", "fields": [{"name": "n", "type": "string"}, {"name": "customer", "type": "string"},
	{"name": "route", "type": {"type": "record", "name": "Route", "fields": [{"name": "lane", "type": "string"}]}}]}`

func (w workload) schema() pulsar.Schema {
	if !w.inPayload {
		return nil
	}
	return pulsar.NewJSONSchema(orderSchema, nil)
}

// moveLaneIntoPayload puts it last, so that no reader can stop early.
func moveLaneIntoPayload(m *pulsar.ProducerMessage) {
	m.Payload, m.Properties = fmt.Appendf(m.Payload[:len(m.Payload)-len("}")], `,"route":{"lane":%q}}`, m.Properties["lane"]), nil
}

// laneOf decodes only that field, which is the least that an application could do with the usual library.
func (w workload) laneOf(m pulsar.Message) (string, error) {
	if !w.inPayload {
		return m.Properties()["lane"], nil
	}
	var order struct{ Route struct{ Lane string } }
	err := json.Unmarshal(m.Payload(), &order)
	return order.Route.Lane, err
}

func printPayloads(out io.Writer, results []result) {
	heading := "\nThousands of messages judged a second, by a field of the payload:\n\n" +
		"| Workload | filterd | client-side | filterd ÷ client-side |\n| --- | --- | --- | --- |\n"
	rate := figure(kiloRate)
	for _, r := range results {
		if our, their := r.samples[ours], r.samples[clientSide]; r.inPayload {
			comparison := ""
			if len(our) > 0 && len(their) > 0 {
				comparison = ratio(r.workload, rate.median(our), rate.median(their))
			}
			fmt.Fprintf(out, "%s| %s | %s | %s | %s |\n", heading, r.name, rate.cell(our), rate.cell(their), comparison)
			heading = ""
		}
	}
}
