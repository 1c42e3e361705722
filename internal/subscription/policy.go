package subscription

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Policy holds the broker-wide switches. The zero Policy applies everything, in
// any dialect, as a client must.
type Policy struct {
	IgnoreTTL, IgnoreNoLocal bool
	Dialect                  selector.Dialect // of a subscription that names none
	PropertiesOnly           bool             // filterd.plainNames is properties where it is not set

	Models *Models // nil if there are none
	// DoubtMissingModels makes model_exists undecided for now where it would be false.
	// It is for whoever checks a broker's verdicts, since the broker may have the model.
	DoubtMissingModels bool
	// AssumeModels has a selector match whatever it could with some model. It is for whoever lacks the broker's.
	AssumeModels bool

	// The broker leaves these to their defaults, which in the Starlight dialect are off.
	ttlByDefault, noLocalByDefault bool
	unknownDialect                 string // what stands in filterdDialect, if that is no dialect
}

const dialectSetting = "filterdDialect"

// ReadPolicy reads filterdDialect and Starlight's keys from broker.conf. With an
// error it still returns a policy to use: the one that drops least.
func ReadPolicy(brokerSettings map[string]string) (Policy, error) {
	var policy Policy
	err := errors.Join(policy.readDialect(brokerSettings[dialectSetting]), policy.readModes(brokerSettings))
	return policy, err
}

func (p *Policy) readDialect(name string) error {
	if name = strings.TrimSpace(name); name == "" {
		return nil
	}
	if err := p.Dialect.UnmarshalText([]byte(name)); err != nil {
		p.unknownDialect = name
		return fmt.Errorf("%s: %w. Until then nothing is judged, unless its subscription has %s", dialectSetting, err, jms.KeyDialect)
	}
	return nil
}

func (p *Policy) readModes(brokerSettings map[string]string) error {
	mode, expiry := strings.TrimSpace(brokerSettings["jmsProcessingMode"]), strings.TrimSpace(brokerSettings["jmsProcessJMSExpiration"])
	p.ttlByDefault, p.noLocalByDefault = mode == "" || expiry == "", mode == ""
	switch mode {
	case "", "full":
	case "selectors-only":
		p.IgnoreTTL, p.IgnoreNoLocal = true, true
	default:
		p.IgnoreTTL, p.IgnoreNoLocal = true, true
		return fmt.Errorf("jmsProcessingMode is %.40q, not full or selectors-only: TTL and noLocal are off", mode)
	}
	switch strings.ToLower(expiry) {
	case "", "true":
	case "false":
		p.IgnoreTTL = true
	default:
		p.IgnoreTTL = true
		return fmt.Errorf("jmsProcessJMSExpiration is %.40q, not true or false: TTL is off", expiry)
	}
	return nil
}

// dialectOf guesses at no name that it does not know, since the wrong dialect could drop a message.
func (p Policy) dialectOf(settings map[string]string) (selector.Dialect, error) {
	key, name := jms.KeyDialect, strings.TrimSpace(settings[jms.KeyDialect])
	if name == "" {
		key, name = dialectSetting, p.unknownDialect
	}
	if name == "" {
		return p.Dialect, nil
	}
	var dialect selector.Dialect
	if err := dialect.UnmarshalText([]byte(name)); err != nil {
		return dialect, fmt.Errorf("%s: %w", key, err)
	}
	return dialect, nil
}

func (p Policy) appliesTTL(d selector.Dialect) bool {
	return !p.IgnoreTTL && (d != selector.Starlight || !p.ttlByDefault)
}

func (p Policy) appliesNoLocal(d selector.Dialect) bool {
	return !p.IgnoreNoLocal && (d != selector.Starlight || !p.noLocalByDefault)
}
