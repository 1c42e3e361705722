package subscription

import (
	"fmt"
	"strings"
)

// Policy holds the broker-wide switches. The zero Policy applies everything.
type Policy struct {
	IgnoreTTL, IgnoreNoLocal bool
}

// ReadPolicy reads Starlight's broker.conf keys. With an error it still returns
// a policy to use: the one that drops least.
func ReadPolicy(brokerSettings map[string]string) (Policy, error) {
	var policy Policy
	switch mode := strings.TrimSpace(brokerSettings["jmsProcessingMode"]); mode {
	case "", "full":
	case "selectors-only":
		policy = Policy{IgnoreTTL: true, IgnoreNoLocal: true}
	default:
		return Policy{IgnoreTTL: true, IgnoreNoLocal: true},
			fmt.Errorf("jmsProcessingMode is %.40q, not full or selectors-only: TTL and noLocal are off", mode)
	}
	switch expiry := strings.TrimSpace(brokerSettings["jmsProcessJMSExpiration"]); strings.ToLower(expiry) {
	case "", "true":
	case "false":
		policy.IgnoreTTL = true
	default:
		policy.IgnoreTTL = true
		return policy, fmt.Errorf("jmsProcessJMSExpiration is %.40q, not true or false: TTL is off", expiry)
	}
	return policy, nil
}
