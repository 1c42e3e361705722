package spec

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// JSON says that a forward sends JSON in place of the stored payload.
type JSON struct {
	Fields []JSONField // nil for the whole payload
}

// JSONField is a member of the object that is sent.
type JSONField struct {
	Annotation
	Input *selector.Input // nil unless the value is only a name, which may then be that of an array or an object
}

// payload returns nil for the stored payload.
func (r *reader) payload(n *yaml.Node) *JSON {
	if n == nil {
		return nil
	}
	j := new(JSON)
	switch n.Kind {
	case yaml.MappingNode:
		for _, p := range r.Pairs(n, "payload") {
			j.add(r.computed(r.Text(p.Key, "a field's name"), p.Value))
		}
		if len(n.Content) == 0 {
			r.Fail(n.Line, "payload names no field")
		}
	case yaml.SequenceNode:
		r.listedFields(j, n)
	default:
		if !r.Choice(n, "payload", "stored", "json") {
			return nil
		}
	}
	return j
}

func (r *reader) listedFields(j *JSON, n *yaml.Node) {
	seen := map[string]bool{}
	for _, item := range r.List(n, "payload") {
		text := r.Code(item, "a field")
		if text == "" {
			continue
		}
		field := j.add(Annotation{Value: r.expression(item, "a field", text)})
		if field.Value != nil && field.Input == nil {
			r.Fail(item.Line, "%.60q is more than a field's name: name each value, as in payload: {NAME: EXPRESSION}", text)
		} else if field.Input != nil {
			if field.Name = strings.TrimPrefix(strings.Trim(field.Input.Name, "`"), "$."); seen[field.Name] {
				r.Fail(item.Line, "%.60q is given twice in payload", field.Name)
			}
			seen[field.Name] = true
		}
	}
}

func (j *JSON) add(a Annotation) *JSONField {
	field := JSONField{Annotation: a}
	if a.Value != nil {
		inputs, source := a.Value.Present().Inputs(), strings.TrimSpace(a.Value.String())
		if len(inputs) == 1 && inputs[0].Kind == selector.NamedInput && strings.Trim(source, "`") == strings.Trim(inputs[0].Name, "`") {
			field.Input = &inputs[0]
		}
	}
	j.Fields = append(j.Fields, field)
	return &j.Fields[len(j.Fields)-1]
}
