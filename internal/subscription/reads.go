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

	Fields  bool // the payload, if the message lacks a property among FieldNames
	Payload bool // the payload, with a schema or without: the selector has an EXTENSION
	Clock   bool // {time}, so the answer holds only for the moment
	Model   bool // so a miss may be a match for the rule that replaces this one: see [Rule.IsOutdated]

	FieldNames []string // the properties in whose absence the payload is read
	// PathNames are those of them that are read on a JMS producer's message even where the topic has no schema.
	PathNames []string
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
			if !id.starlight && !id.propertyOnly {
				reads.Fields, reads.FieldNames = true, append(reads.FieldNames, input.Property)
				if !isPlain(&input) {
					reads.PathNames = append(reads.PathNames, input.Property)
				}
			}
		}
	}
	for _, names := range []*[]string{&reads.Properties, &reads.FieldNames, &reads.PathNames} {
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
	return reads
}
