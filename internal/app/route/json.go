package route

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/payload"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// convert gives a step its JSON, if it sends that.
func (p *planner) convert(s *step) (err error) {
	switch wanted := s.forward.JSON; {
	case wanted == nil:
		return nil
	case wanted.Fields == nil:
		s.json, err = p.wholeJSON()
	default:
		s.json, err = p.object(wanted.Fields)
	}
	if _, fromJMS := s.properties[jms.MessageType]; fromJMS { // or a JMS consumer would read it as the kind that it was
		s.properties = maps.Clone(s.properties)
		s.properties[jms.MessageType] = "text"
	}
	return err
}

func (p *planner) wholeJSON() ([]byte, error) {
	if p.plan.json != nil {
		return p.plan.json, nil
	}
	m := &p.message
	if m.Schemas != nil && len(m.SchemaVersion) > 0 {
		if _, err := m.Schemas.Schema(m.SchemaVersion); errors.Is(err, subscription.ErrSchemaPending) {
			return nil, pendingError{err.Error()}
		}
	}
	text, err := stored.AsJSON(*m)
	if err != nil {
		return nil, fmt.Errorf("the payload cannot be sent as JSON: %w", err)
	}
	p.plan.json = text
	return text, nil
}

func (p *planner) object(fields []spec.JSONField) ([]byte, error) {
	text := []byte{'{'}
	for _, field := range fields {
		value, err := p.valueOf(field)
		if err != nil {
			return nil, err
		}
		name, _ := json.Marshal(field.Name) // which takes any string
		text = fmt.Appendf(text, "%s:%s,", name, value)
	}
	text[len(text)-1] = '}'
	return text, nil
}

// valueOf copies a field of the payload as it is there, with all its digits and whatever it holds.
func (p *planner) valueOf(field spec.JSONField) ([]byte, error) {
	if in := field.Input; in != nil && !strings.HasPrefix(in.Name, "JMS") && (!p.route.PropertiesOnly || strings.HasPrefix(in.Name, "$")) {
		if _, isProperty := p.message.Properties[in.Property]; !isProperty {
			whole, err := p.wholeJSON()
			if isPending(err) {
				return nil, err
			} else if found := payload.Pick(whole, in.Path); found != nil {
				return found, nil
			}
		}
	}
	result := p.annotations[field.Value].Message(p.message)
	if result.Doubt != "" {
		return nil, doubt(field.Name+": "+result.Doubt, result.ForNow)
	}
	value, err := json.Marshal(result.Values[0].Any())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field.Name, err)
	}
	return value, nil
}
