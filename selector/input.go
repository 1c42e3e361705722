package selector

import (
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
)

// Input says where the value of one of [Selector.Names] comes from: a Property, or else the field at a Path;
// a macro; a Parser with its Arguments; or a model's Call. Its Kind says which.
type Input = syntax.Input

// InputKind is the form that an [Input] has in the selector.
type InputKind = syntax.InputKind

// The kinds of input.
const (
	NamedInput     = syntax.NamedInput     // a name or a path
	MacroInput     = syntax.MacroInput     // {time}, {key}, {orderingKey}, {publishTime}, {eventTime} or {producerName}
	ExtensionInput = syntax.ExtensionInput // a call of EXTENSION
	ModelInput     = syntax.ModelInput     // a call of a model's function
)

// ModelCall is a call such as k-means(centroid[0], pumps.arff, temp, vib). Whoever supplies a selector's values scores it.
type ModelCall = syntax.ModelCall

// Inputs describes each of [Selector.Names], in that order.
func (s *Selector) Inputs() []Input {
	inputs := make([]Input, len(s.compiled().Names))
	for i, name := range s.compiled().Names {
		inputs[i] = *syntax.PlainInput(name)
		if input := s.compiled().Inputs[name]; input != nil {
			inputs[i] = *input
			inputs[i].Arguments, inputs[i].Call = slices.Clone(input.Arguments), cloneCall(input.Call)
		}
		inputs[i].Fallback = i < len(s.compiled().Fallbacks) && s.compiled().Fallbacks[i]
	}
	return inputs
}

func cloneCall(c *ModelCall) *ModelCall {
	if c == nil {
		return nil
	}
	call := *c
	call.Features = slices.Clone(c.Features)
	for i := range call.Features {
		call.Features[i].Arguments = slices.Clone(c.Features[i].Arguments)
	}
	return &call
}
