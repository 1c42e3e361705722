package spec

import (
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// otherDialect is true only where integers divide as in Starlight's engine. That reads no text as
// a number and no payload, and so must select everything.
const otherDialect = "1/2 > 0"

// BrokerSelector returns a selector that misses only messages which the route would drop. If there is none, it says why.
//
// A rule that reads an annotation sees the stored message unless a rule that sets it has matched. So
// those rules' selectors join the union. Rules that only drop are left out, which can only widen it.
// A message that no rule could forward or alert on may still be dropped there, where the route would have made a dead letter of it.
func (r *Route) BrokerSelector() (source, whyNone string) {
	if r.Unmatched != nil {
		return "", "unmatched messages are not dropped"
	}
	var terms []string
	read := map[string]bool{} // by the later rules in the union
	for _, rule := range slices.Backward(r.Rules) {
		isRead := slices.ContainsFunc(rule.Annotate, func(a Annotation) bool { return read[a.Name] })
		if !rule.sends() && !isRead {
			terms = append(terms, rule.doubts()...)
			continue
		}
		if rule.When == nil || rule.When.SelectsAll() {
			return "", rule.Label + " needs every message"
		}
		for _, input := range rule.When.Inputs() {
			if mayDifferOnBroker(input) {
				return "", rule.Label + " reads " + input.Name + ", which may differ on the broker"
			}
			read[input.Property] = true
		}
		terms = append(terms, "("+strings.TrimSpace(rule.When.String())+")")
	}
	slices.Reverse(terms)
	source = strings.Join(append([]string{otherDialect}, terms...), " OR ")
	if _, err := selector.Compile(source); err != nil {
		return "", "the selectors cannot be joined"
	}
	return source, ""
}

// doubts gives terms, last first, that are never true. They keep a message on which the rule is undecided, for the dead letters.
func (r *Rule) doubts() (terms []string) {
	add := func(source string, inputs []selector.Input) {
		if len(inputs) > 0 && !slices.ContainsFunc(inputs, mayDifferOnBroker) {
			terms = append(terms, "(("+strings.TrimSpace(source)+") IS NULL) IS NULL")
		}
	}
	for _, a := range slices.Backward(r.Annotate) {
		add(a.Value.String(), a.Value.Present().Inputs())
	}
	if r.When != nil {
		add(r.When.String(), r.When.Inputs())
	}
	return terms
}

// mayDifferOnBroker holds for the clock, and for models: the broker may lack one, or have another of that name.
func mayDifferOnBroker(input selector.Input) bool {
	return input.Name == "{time}" || !slices.Contains([]selector.InputKind{selector.NamedInput, selector.MacroInput, selector.ExtensionInput}, input.Kind)
}
