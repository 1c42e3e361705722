package operator

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
)

// Sample shows a message.
type Sample struct {
	ID          string            `json:"id"`
	Published   time.Time         `json:"published"`
	Key         string            `json:"key,omitempty"`
	Properties  map[string]string `json:"properties"`
	PayloadSize int               `json:"payloadBytes"`
	Payload     string            `json:"payloadStart,omitempty"` // if it is text
}

func sampleOf(m stored.Message) Sample {
	s := Sample{ID: m.ID.String(), Published: m.Published.UTC(), Key: m.Key, Properties: map[string]string{}, PayloadSize: len(m.Payload)}
	maps.Copy(s.Properties, jms.Public(m.Properties))
	if utf8.Valid(m.Payload) {
		s.Payload = shortened(string(m.Payload), 100)
	}
	return s
}

// properties spells those named first, and then the others, each with any stated type.
func (s Sample) properties(first []string, limit int) string {
	names := slices.Sorted(maps.Keys(s.Properties))
	rank := func(name string) int { return slices.Index(append(slices.Clip(first), name), name) }
	slices.SortStableFunc(names, func(a, b string) int { return rank(a) - rank(b) })
	var pairs []string
	for _, name := range names {
		if typed, isCompanion := strings.CutSuffix(name, jms.TypeSuffix); isCompanion && slices.Contains(names, typed) {
			continue
		}
		pair := fmt.Sprintf("%s=%q", shortened(name, 60), shortened(s.Properties[name], 60))
		if kind, isTyped := s.Properties[name+jms.TypeSuffix]; isTyped {
			pair += " (" + shortened(kind, 10) + ")"
		}
		pairs = append(pairs, pair)
	}
	if len(pairs) == 0 {
		return "(no properties)"
	}
	return shortened(strings.Join(pairs, " "), limit)
}
