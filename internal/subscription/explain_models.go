package subscription

import (
	"cmp"
	"fmt"
	"math"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// whyNoScore words why a model's call is NULL or unavailable in the loaded message. It blames the feature that decided that.
func (f *Filter) whyNoScore(rule *Rule, s *scorer, v *view, whyMissing func(*slotUse) string) string {
	if s.fault != nil {
		return s.doubt
	}
	why := noScore
	for i := range s.features {
		feature := &s.features[i]
		use := f.rules.slots[rule.identifier(&feature.input)]
		value, name := v.row.Get(use.slot), shown(feature.input.Name)
		lead := "the model " + shown(s.call.Model) + " lacks a feature: "
		number, ok := feature.read(value)
		switch {
		case value == selector.Unavailable():
			why = lead + cmp.Or(whyMissing(use), name+" cannot be had")
		case value.IsAbsent():
			return lead + cmp.Or(whyMissing(use), name+" is not set")
		case !ok && feature.byText != nil:
			return lead + fmt.Sprintf("%s is %.40q, which its training data does not list", name, fmt.Sprint(value.Plain().Any()))
		case !ok || math.IsNaN(number):
			return lead + fmt.Sprintf("%s is %.40q, not a number", name, fmt.Sprint(value.Plain().Any()))
		}
	}
	return why
}
