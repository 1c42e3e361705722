package subscription

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/model"
	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

const modelExists = "model_exists"

// scorer ties one call in a selector to one state of its model. It never changes.
type scorer struct {
	name string // as the selector has it
	call *selector.ModelCall

	binding *model.Binding // nil without a directory
	ready   *model.Ready
	state   error // what the binding gave instead

	fault    error          // why the call is undecided for now
	doubt    string         // its text
	constant selector.Value // of model_exists
	features []feature
}

func (r *Rule) bindModels() {
	r.scorers, r.lacksModel, r.modelDigest = nil, false, ""
	digest := sha256.New()
	for _, input := range r.selector.Inputs() {
		if input.Kind != selector.ModelInput {
			continue
		}
		s := &scorer{name: input.Name, call: input.Call}
		if s.fault = s.bind(r.scope); s.fault != nil {
			s.features, s.doubt, r.lacksModel = nil, s.fault.Error(), true
		}
		if r.scorers = append(r.scorers, s); s.fault == nil && s.ready != nil {
			fmt.Fprintf(digest, "%q %x %v", s.name, s.ready.Digest, s.constant.Any())
		}
		r.modelDigest = hex.EncodeToString(digest.Sum(nil)[:12])
	}
}

func (s *scorer) bind(scope Scope) error {
	call, models := s.call, scope.Policy.Models
	switch {
	case models == nil && call.Function == modelExists && !scope.Policy.DoubtMissingModels:
		s.constant = selector.Bool(false)
		return nil
	case models == nil:
		return missingModel(fmt.Sprintf("the model %s is needed, and no directory of models is set", shown(call.Model)))
	}
	tenant := ""
	if scope.Topic != "" {
		tenant = jms.Tenant(scope.Topic)
	}
	s.binding = models.store.Bind(model.Call{Tenant: tenant, Function: call.Function, Operation: call.Operation, Index: call.Index, Model: call.Model})
	if s.ready, s.state = s.binding.Current(); s.state != nil {
		return s.state
	}
	if call.Function != modelExists {
		return s.bindFeatures()
	}
	exists := s.ready.Score(nil, make([]float64, s.ready.Scratch)) != 0
	if !exists && scope.Policy.DoubtMissingModels {
		return missingModel(fmt.Sprintf("the model %s is not here, though the broker may have it", shown(call.Model)))
	}
	s.constant = selector.Bool(exists)
	return nil
}

type missingModel string

func (m missingModel) Error() string { return string(m) }
func (missingModel) Unwrap() error   { return model.ErrMissing }

func (s *scorer) isOutdated() bool {
	if s.binding == nil {
		return false
	}
	ready, state := s.binding.Current()
	return ready != s.ready || !errors.Is(state, s.state)
}

// generation tells apart the scorers of one call whose values can differ.
func (s *scorer) generation() any {
	if s.ready != nil {
		return s.ready
	}
	return s.doubt
}

func (s *scorer) bindFeatures() error {
	wanted, given := s.ready.Features, s.call.Features
	own := featuresOf(wanted)
	if len(given) == 0 {
		if s.features = own.features; own.fault != nil {
			return fmt.Errorf("the selector must list the %d features of the model %s: %w", len(wanted), shown(s.call.Model), own.fault)
		}
		return nil
	}
	if len(given) != len(wanted) {
		return fmt.Errorf("the model %s takes %d features%s, and the selector gives %d", shown(s.call.Model), len(wanted), listOf(wanted), len(given))
	}
	s.features = slices.Clone(own.features)
	for i, input := range given {
		if place, named := own.places[input.Property]; named && place != i && input.Kind == selector.NamedInput {
			return fmt.Errorf("the model %s takes its features in another order%s", shown(s.call.Model), listOf(wanted))
		}
		s.features[i].input = input
	}
	return nil
}

func listOf(features []scoring.Feature) string {
	const maxListed = 8
	var names []string
	for _, f := range features[:min(len(features), maxListed)] {
		names = append(names, shown(fmt.Sprintf("%.40s", f.Name)))
	}
	if len(features) > maxListed {
		names = append(names, "...")
	}
	if len(names) == 0 || slices.Contains(names, "") {
		return ""
	}
	return " (" + strings.Join(names, ", ") + ")"
}
