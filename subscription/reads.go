package subscription

import (
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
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
}

// alwaysRead tells typed strings from text, and gives the expiry.
var alwaysRead = []string{jms.MessageType, jms.Expiration, jms.RealTopic}

// Reads returns what the rule reads.
func (r *Rule) Reads() Reads {
	reads := Reads{Properties: slices.Clone(alwaysRead)}
	if r.noLocal != "" {
		reads.Properties = append(reads.Properties, jms.ConnectionID)
	}
	for _, id := range r.identifiers() {
		if h, isHeader := id.header(); isHeader {
			reads.Properties = append(reads.Properties, h.reads.Properties...)
			reads.Key = reads.Key || h.reads.Key
			reads.EventTime = reads.EventTime || h.reads.EventTime
			reads.Position = reads.Position || h.reads.Position
		} else {
			reads.Properties = append(reads.Properties, id.name, id.name+jms.TypeSuffix)
			reads.Fields = reads.Fields || !id.starlight
		}
	}
	slices.Sort(reads.Properties)
	reads.Properties = slices.Compact(reads.Properties)
	return reads
}
