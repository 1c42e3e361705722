package operator

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// unknownDialect stands in a report for the dialect of a broker whose settings cannot be had.
const unknownDialect = "unknown"

// brokerRules is the part of the rules that broker.conf sets.
type brokerRules struct {
	policies []subscription.Policy // the broker's; or if that is unknown, one for each dialect that it may have
	dryRun   bool
	whole    bool  // it is known to repack no batch
	unknown  error // why, if it is
}

func (c *Cluster) rulesOf(p plugin, unknown error) brokerRules {
	settings := []map[string]string{p.settings}
	if unknown != nil {
		settings = []map[string]string{{"filterdDialect": selector.Default.String()}, {"filterdDialect": selector.Starlight.String()}}
	}
	rules := brokerRules{dryRun: p.dryRun, whole: unknown == nil && (p.version == "" || p.lacks(repackedBatches)), unknown: unknown}
	for _, each := range settings {
		policy, _ := subscription.ReadPolicy(each) // with a bad value, the daemon goes by this policy too
		policy.Models, policy.DoubtMissingModels = c.Models, c.Models == nil
		rules.policies = append(rules.policies, policy)
	}
	return rules
}

// brokerRules asks one broker, and takes the others to be set alike.
func (c *Cluster) brokerRules(ctx context.Context, partitions []partition) brokerRules {
	p, err := pluginOfBroker(ctx, c.admin)
	if p.settings != nil || err == nil && p.version == "" && c.allowsNoFilter(ctx) {
		return c.rulesOf(p, nil)
	}
	return c.rulesOf(c.pluginOfPartitions(ctx, partitions))
}

// allowsNoFilter is true of a broker on which only clients filter, so that none of its settings applies.
func (c *Cluster) allowsNoFilter(ctx context.Context) bool {
	settings, err := c.admin.Configuration(ctx)
	return err == nil && len(members(settings["entryFilterNames"])) == 0 && settings["allowOverrideEntryFilters"] != "true"
}

// told takes a dialect that the user has stated for the broker's, if that is unknown.
func (r brokerRules) told(dialect *string) brokerRules {
	if dialect != nil {
		r.policies = r.policiesFor(map[string]string{jms.KeyDialect: *dialect})
	}
	return r
}

// policiesFor gives those under which a subscription may be judged. One that names its dialect has only one.
func (r brokerRules) policiesFor(properties map[string]string) []subscription.Policy {
	name := strings.TrimSpace(properties[jms.KeyDialect])
	if name == "" {
		return r.policies
	}
	for _, policy := range r.policies {
		if strings.EqualFold(policy.Dialect.String(), name) {
			return []subscription.Policy{policy}
		}
	}
	return r.policies[:1]
}

// requireDialect fails if a subscription leaves its dialect to a broker whose own is unknown.
func (r brokerRules) requireDialect(properties map[string]string) error {
	switch {
	case len(r.policiesFor(properties)) == 1:
		return nil
	case errors.Is(r.unknown, stored.ErrNoReader): // which a dialect would not cure
		return r.unknown
	}
	return r.lacksDialect(errors.New("the verdicts depend on the dialect"))
}

// lacksDialect keeps only the text of the errors, since neither is the cause that the command should report.
func (r brokerRules) lacksDialect(finding error) error {
	return badInput("%v\nThe broker's dialect is not known: %v\nhint: give --dialect default or --dialect starlight", finding, r.unknown)
}

// dialectName is for reports.
func (r brokerRules) dialectName(properties map[string]string) string {
	if policies := r.policiesFor(properties); len(policies) == 1 {
		return dialectOf(policies[0], properties).String()
	}
	return unknownDialect
}

// dialectOf gives the policy's for a name that is none.
func dialectOf(policy subscription.Policy, properties map[string]string) selector.Dialect {
	dialect := policy.Dialect
	_ = dialect.UnmarshalText([]byte(properties[jms.KeyDialect]))
	return dialect
}

// repacks reports whether the subscription's plain consumers are sent only their matches of a batch.
func (r brokerRules) repacks(properties map[string]string) bool {
	s := setupOf(properties)
	if r.whole || r.dryRun || s.DryRun || s.ExactOff {
		return false
	}
	return s.Exact || dialectOf(r.policies[0], properties) != selector.Starlight
}

// doubts are the notes for a report that gives verdicts.
func (r brokerRules) doubts() []string {
	if r.unknown == nil {
		return nil
	}
	return []string{fmt.Sprintf("The broker's settings are not known: %v. They may turn TTL and noLocal on or off, or start a dry run.", r.unknown)}
}
