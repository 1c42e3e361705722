package subscription

import (
	"github.com/pulsar-filter/pulsar-filter/internal/batch/sieve"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// newSieve returns a sieve that passes only messages which leave no mark on an
// answer, or nil. Each rule must need some property to be one of a few strings:
// another string there makes the rule false, whatever else cannot be had.
func newSieve(s *RuleSet) *sieve.Sieve {
	guards, complete := s.index.TextGuards()
	if !complete {
		return nil
	}
	// An expiry counts even where no rule matches, since the set holds no rule that selects all.
	sought, allowed := map[string][]string{}, map[string]string{jms.Expiration: "0"}
	for id, use := range s.slots {
		texts, guarded := guards[use.slot]
		if !guarded {
			continue
		}
		if _, isHeader := id.header(); isHeader || use.input.Kind != selector.NamedInput {
			return nil
		}
		name := use.input.Property // a message that lacks it is caught, so its payload gets a say
		sought[name], allowed[name+jms.TypeSuffix] = append(sought[name], texts...), "string"
	}
	return sieve.New(sought, allowed)
}
