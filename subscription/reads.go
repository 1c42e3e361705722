package subscription

import (
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Reads names everything of a message that a rule's answer depends on. Two
// messages of a topic that agree in all of it get the same answer.
type Reads struct {
	Properties []string // each counts whether it is present or absent, and so do repeats and their order
	Key        bool
	EventTime  bool
	Position   bool // the message's id, which never repeats

	OrderingKey, PublishTime, ProducerName bool

	Fields  bool // the payload, if the message has a schema version and lacks a property that is named
	Payload bool // the payload, with a schema or without: the selector has an EXTENSION
	Clock   bool // {time}, so the answer holds only for the moment
	Model   bool // so a miss may be a match for the rule that replaces this one: see [Rule.IsOutdated]
}

// alwaysRead tells typed strings from text, and gives the expiry.
var alwaysRead = []string{jms.MessageType, jms.Expiration, jms.RealTopic}

// Reads returns what the rule reads.
func (r *Rule) Reads() Reads {
	reads := Reads{Properties: slices.Clone(alwaysRead)}
	if r.noLocal != "" {
		reads.Properties = append(reads.Properties, jms.ConnectionID)
	}
	for _, input := range r.inputs() {
		id := r.identifier(&input)
		if input.Kind == selector.ModelInput {
			reads.Model = true
		} else if h, isHeader := id.header(); isHeader {
			reads.Properties = append(reads.Properties, h.reads.Properties...)
			reads.Key = reads.Key || h.reads.Key
			reads.EventTime = reads.EventTime || h.reads.EventTime
			reads.Position = reads.Position || h.reads.Position
			reads.OrderingKey = reads.OrderingKey || h.reads.OrderingKey
			reads.PublishTime = reads.PublishTime || h.reads.PublishTime
			reads.ProducerName = reads.ProducerName || h.reads.ProducerName
			reads.Clock = reads.Clock || h.reads.Clock
		} else if input.Kind == selector.ExtensionInput {
			if reads.Payload = true; input.Parser == "" {
				reads.Properties = append(reads.Properties, input.Property)
			}
		} else {
			reads.Properties = append(reads.Properties, input.Property, input.Property+jms.TypeSuffix)
			reads.Fields = reads.Fields || !id.starlight
		}
	}
	slices.Sort(reads.Properties)
	reads.Properties = slices.Compact(reads.Properties)
	return reads
}
