package subscription

import (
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

type feature struct {
	input selector.Input
	// Positions among a nominal feature's values. Both are nil for a numeric one.
	byText  map[string]float64
	byValue map[selector.Value]float64 // of those that spell a number or a boolean
}

func (r *Rule) bindModels() {
	r.scorers, r.missingModel = nil, ""
	for _, input := range r.selector.Inputs() {
		if input.Kind != selector.ModelInput {
			continue
		}
		s := &scorer{name: input.Name, call: input.Call}
		if s.fault = s.bind(r.scope); s.fault != nil {
			s.features, s.doubt = nil, s.fault.Error()
			if r.missingModel == "" {
				r.missingModel = s.doubt
			}
		}
		r.scorers = append(r.scorers, s)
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
	case models.store == nil:
		return fmt.Errorf("the model %s is needed, and the directory of models cannot be read", shown(call.Model))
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

func (s *scorer) bindFeatures() (err error) {
	wanted, given := s.ready.Features, s.call.Features
	if len(given) > 0 && len(given) != len(wanted) {
		return fmt.Errorf("the model %s takes %d features%s, and the selector gives %d", shown(s.call.Model), len(wanted), listOf(wanted), len(given))
	}
	places := make(map[string]int, len(wanted))
	for i, f := range wanted {
		places[f.Name] = i
	}
	s.features = make([]feature, len(wanted))
	for i, f := range wanted {
		var input selector.Input
		if len(given) > 0 {
			input = given[i]
			if place, named := places[input.Property]; named && place != i && input.Kind == selector.NamedInput {
				return fmt.Errorf("the model %s takes its features in another order%s", shown(s.call.Model), listOf(wanted))
			}
		} else if input, err = inputNamed(f.Name); err != nil {
			return fmt.Errorf("the selector must list the %d features of the model %s: %w", len(wanted), shown(s.call.Model), err)
		}
		s.features[i] = newFeature(input, f.Values)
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

// inputNamed reads a column's name as a selector would, or else as if it stood in backticks.
func inputNamed(name string) (selector.Input, error) {
	if name == "" {
		return selector.Input{}, errors.New("it does not name them")
	}
	for _, spelt := range []string{name, "`" + strings.ReplaceAll(name, "`", "``") + "`"} {
		if s, err := selector.Compile(spelt + " IS NULL"); err == nil {
			if inputs := s.Inputs(); len(inputs) == 1 && inputs[0].Kind != selector.ModelInput && (inputs[0].Name == name || spelt != name) {
				return inputs[0], nil
			}
		}
	}
	return selector.Input{}, fmt.Errorf("%.40q cannot be a name", name)
}

func newFeature(input selector.Input, values []string) feature {
	f := feature{input: input}
	if values != nil {
		f.byText, f.byValue = map[string]float64{}, map[selector.Value]float64{}
	}
	for i, text := range slices.Backward(values) {
		f.byText[text] = float64(i)
		if value := spelt(selector.Text(text)); value != (selector.Value{}) {
			f.byValue[value] = float64(i)
		}
	}
	return f
}

// spelt gives a number as a double, and a boolean as it is, also where a string spells one. All else is NULL.
func spelt(v selector.Value) selector.Value {
	text, isString := v.Chars()
	if isString {
		v = selector.Text(text)
	}
	number, isNumber := v.Number()
	switch {
	case isNumber && number == 0: // of either sign
		return selector.Double(0)
	case isNumber:
		return selector.Double(number)
	case v == selector.Bool(true), strings.EqualFold(text, "true"):
		return selector.Bool(true)
	case v == selector.Bool(false), strings.EqualFold(text, "false"):
		return selector.Bool(false)
	}
	return selector.Value{}
}

// read gives a value as the model takes it.
func (f *feature) read(v selector.Value) (number float64, ok bool) {
	if f.byText == nil {
		return spelt(v).Number()
	}
	if text, isString := v.Chars(); isString {
		if number, ok = f.byText[text]; ok {
			return number, true
		}
	}
	number, ok = f.byValue[spelt(v)]
	return number, ok
}
