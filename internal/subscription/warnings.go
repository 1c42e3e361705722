package subscription

import (
	"maps"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/anatomy"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/migrate"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/prover"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Warnings lists what is doubtful about a selector, the gravest first: that it can never be true, a mistake,
// that the other dialect refuses it, and where the two could answer differently. It knows the headers.
func Warnings(s *selector.Selector) []selector.Warning {
	return warningsOf(s, headersIn(s.Dialect()), nil)
}

func warningsOf(s *selector.Selector, known map[string]prover.Known, mistakes []selector.Warning) []selector.Warning {
	var warnings []selector.Warning
	if never := prover.NeverTrue(s, known); never != nil {
		warnings = append(warnings, *never)
	}
	return slices.Concat(warnings, anatomy.Mistakes(s), mistakes, migrate.Differences(s.String(), knownHeaders))
}

func headersIn(dialect selector.Dialect) map[string]prover.Known {
	known := maps.Clone(knownHeaders)
	if dialect == selector.Starlight { // which holds these to no range or type
		delete(known, "JMSPriority")
		delete(known, "JMSDeliveryTime")
	}
	return known
}

// StarlightDifference returns the gravest way in which Starlight's engine could answer the rule's
// selector otherwise, or nil if it could not. It parses the selector again, so ask once.
func (r *Rule) StarlightDifference() *selector.Warning {
	if r.selector.Dialect() == selector.Starlight {
		return nil
	}
	if differences := migrate.Differences(r.selector.String(), knownHeaders); len(differences) > 0 {
		return &differences[0]
	}
	return nil
}

func departing(kind selector.WarningKind, departure string, values ...selector.Value) prover.Known {
	return prover.Known{Values: values, Departure: departure, DepartureKind: kind}
}

func oneOf(known prover.Known) prover.Known {
	known.Exhaustive = true
	return known
}

var knownHeaders = func() map[string]prover.Known {
	null, text, long := selector.Value{}, selector.String(""), selector.Long(0)
	var priorities []selector.Value
	for priority := range int32(10) {
		priorities = append(priorities, selector.Int(priority))
	}
	known := map[string]prover.Known{
		"JMSMessageID":  departing(selector.Differs, "Starlight's filter throws on JMSMessageID", text, null),
		"JMSExpiration": departing(selector.Differs, "Starlight's filter throws on JMSExpiration if the message has no TTL; by default it is 0", long),
		"JMSXGroupSeq":  departing(selector.Differs, "Starlight's filter throws on JMSXGroupSeq unless it is an int whose type is listed before it"),

		"JMSCorrelationID": departing(selector.DiffersIfUntyped, "Starlight's filter throws on a JMSCorrelationID that is not Base64, and decodes any that is", text, null),
		"JMSDeliveryTime":  departing(selector.DiffersIfUntyped, "in Starlight's filter an absent JMSDeliveryTime is NULL; by default it is JMSTimestamp", long),
		"JMSXGroupID":      departing(selector.DiffersIfUntyped, "in Starlight's filter JMSXGroupID is only the key, never the property of that name", text),

		"JMSPriority": oneOf(departing(selector.DiffersRarely, "Starlight's filter throws on a JMSPriority that is no number, and keeps one past 9", priorities...)),
		"JMSDeliveryMode": oneOf(departing(selector.DiffersRarely, "Starlight's filter throws on a JMSDeliveryMode that is no number",
			deliveryModeName(true), deliveryModeName(false))),
		"JMSType":         departing(selector.DiffersRarely, "Starlight's filter throws on a JMSType that is declared to be no string", text, null),
		"JMSMessageId":    departing(selector.DiffersRarely, "Starlight's filter takes JMSMessageId for a string, unless its type is listed before it"),
		"JMSReplyTo":      departing(selector.DiffersRarely, "Starlight's filter rewrites a JMSReplyTo that has a blank, a comma or a question mark", text, null),
		"JMSTimestamp":    departing(selector.DiffersRarely, "on a dead letter or retry copy that has lost it, JMSTimestamp is 0 in Starlight's filter, and undecided by default", long),
		destinationHeader: departing(selector.DiffersRarely, "on a dead letter or retry copy, JMSDestination is its new topic in Starlight's filter, and undecided by default", text, null),

		"JMSRedelivered":    oneOf(prover.Known{Values: []selector.Value{selector.Bool(false)}}),
		"JMSXDeliveryCount": oneOf(prover.Known{Values: []selector.Value{selector.Int(1)}}),
	}
	for name := range starlightHeaders {
		if _, listed := known[name]; !listed {
			known[name] = departing(selector.Differs, "Starlight's filter gives "+name+" a fixed value; by default it is a property")
		}
	}
	return known
}()
