package subscription

import (
	"fmt"
	"math"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/prover"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Warnings is like the function [Warnings] for the subscription's selector, but also knows the models that the filter has now.
func (f *Filter) Warnings() []selector.Warning { return WarningsWithArrays(f, nil) }

// WarningsWithArrays is [Filter.Warnings] where some names are known to be arrays.
func WarningsWithArrays(f *Filter, arrays []string) []selector.Warning {
	if f.rules.current(); len(f.rules.byID) == 0 {
		return nil
	}
	rule := f.rules.byID[0]
	known := headersIn(rule.selector.Dialect())
	for _, name := range arrays {
		known[name] = prover.Known{IsArray: true}
	}
	var warnings []selector.Warning
	for _, s := range rule.scorers {
		if s.fault != nil || s.call.Function == modelExists {
			continue
		}
		if known[s.name] = s.known(); s.needsAClass() {
			column := shown(s.features[len(s.features)-1].input.Name)
			warnings = append(warnings, selector.Warning{Kind: selector.Slip, Error: selector.Error{
				Line: 1, Column: 1,
				Message: fmt.Sprintf("%s takes the last column, %s, as a feature, so a message without it is never selected", shown(s.name), column),
				Hint:    "if that column is the class, put label=" + column + " in the model's settings; if not, list the features",
			}})
		}
	}
	return warningsOf(rule.selector, known, warnings)
}

// needsAClass holds for a model with no label whose implied features end as training data for a classifier does.
func (s *scorer) needsAClass() bool {
	isSupervised := strings.HasPrefix(s.call.Operation, "predict") || strings.HasPrefix(s.call.Operation, "classify")
	return !isSupervised && len(s.call.Features) == 0 && len(s.features) > 0 && s.features[len(s.features)-1].byText != nil
}

func (s *scorer) known() prover.Known {
	number := selector.Double
	if s.ready.Whole {
		number = func(f float64) selector.Value { return selector.Long(int64(f)) }
	}
	known := prover.Known{Values: []selector.Value{number(0), {}}}
	if !math.IsInf(s.ready.Least, 0) {
		known.Least = number(s.ready.Least)
	}
	if !math.IsInf(s.ready.Most, 0) {
		known.Most = number(s.ready.Most)
	}
	return known
}
