package model

import (
	"fmt"
	"weak"
)

// caller bounds one tenant's calls. A selector can name any number of files that are not there.
type caller struct {
	calls   int
	refusal weak.Pointer[Binding] // shared by all its calls that found no room
}

// admit counts a call if it is new, or gives the binding that refuses it.
func (s *Store) admit(key sourceKey, c Call) (refusal *Binding) {
	if src := s.sources[key]; src != nil && src.uses[c.Function] != nil && src.uses[c.Function].calls[c] != nil {
		return nil
	}
	asker := s.callers[c.Tenant]
	if asker == nil {
		asker = &caller{}
		s.callers[c.Tenant] = asker
	}
	if asker.calls < s.callsOfEachTenant {
		asker.calls++
		return nil
	}
	if refusal = asker.refusal.Value(); refusal == nil {
		refusal = newBinding(s.tooManyCalls())
		asker.refusal = weak.Make(refusal)
		s.log.Warn("a tenant's selectors call too many models, so further calls wait", "tenant", c.Tenant, "limit", s.callsOfEachTenant)
	}
	return refusal
}

func (s *Store) tooManyCalls() *state {
	return failed(ErrUnusable, fmt.Errorf("the tenant's selectors already make %d different calls of models", s.callsOfEachTenant))
}

// readmit changes a refusal's error while there is room, so that its holders bind again.
// It does so at every look, since one may have read the error only after the last.
func (s *Store) readmit() {
	for tenant, asker := range s.callers {
		switch refusal := asker.refusal.Value(); {
		case refusal != nil && asker.calls < s.callsOfEachTenant:
			refusal.state.Store(s.tooManyCalls())
		case refusal == nil && asker.calls == 0:
			delete(s.callers, tenant)
		}
	}
}
