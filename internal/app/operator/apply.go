package operator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/pulsar-filter/pulsar-filter/internal/app/declare"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// ApplyOptions says what to declare.
type ApplyOptions struct {
	Entries       []declare.Entry
	Prune         bool     // remove the declarations that are not among the entries
	Namespaces    []string // to prune in, beside those of the entries; none for all
	DryRun, Force bool
	Local         bool // leave out the other clusters of a replicated namespace
}

// Apply makes the declarations of the cluster, and of those that share its namespaces, agree with the entries.
// It stores nothing unless every check passes.
// Namespaces are then written one by one, so a failure may leave some stored. Each write replaces all of
// a namespace's declarations, so of two runs at once one may be lost. Pruning restores no earlier selector.
func (c *Cluster) Apply(ctx context.Context, o ApplyOptions) (*Applied, error) {
	report := &Applied{DryRun: o.DryRun, Changes: []DeclaredChange{}, Warnings: []string{}, Notes: []string{}, Behind: []string{}}
	if err := refuseConflicts(o.Entries); err != nil {
		return nil, err
	}
	namespaces, err := c.namespacesToApply(ctx, o, report)
	if err != nil {
		return nil, err
	}
	plans, err := each(ctx, namespaces, func(ctx context.Context, namespace string) (*plan, error) { return c.plan(ctx, "", namespace, o) })
	if err != nil {
		return nil, err
	}
	plans = slices.DeleteFunc(plans, (*plan).isEmpty)
	if err := c.vetPlans(ctx, plans, o.Force, report); err != nil {
		return nil, err
	}
	if !o.Local {
		if plans, err = c.withOtherClusters(ctx, plans, o); err != nil {
			return nil, err
		}
	}
	for _, p := range plans {
		p.describe(report)
	}
	if o.DryRun {
		return report, nil
	}
	for _, p := range plans {
		if err := p.store(ctx); err != nil {
			return nil, fmt.Errorf("not everything was stored; run the command again: %s: %w", p.name(), err)
		}
	}
	behind, err := each(ctx, plans, func(ctx context.Context, p *plan) ([]string, error) { return p.await(ctx) })
	if report.Behind = append(report.Behind, slices.Concat(behind...)...); err != nil {
		return nil, fmt.Errorf("it was stored, but the subscriptions cannot be read back: %w", err)
	}
	return report, nil
}

func refuseConflicts(entries []declare.Entry) error {
	const mostShown = 20
	var faults []error
	for i := 0; i < len(entries) && len(faults) < mostShown; i++ {
		e := entries[i]
		if at := slices.IndexFunc(entries[:i], func(other declare.Entry) bool { return other.ConflictsWith(e.Declaration) }); at >= 0 {
			faults = append(faults, fmt.Errorf("%s: %s conflicts with %s (%s): a subscription can match both, and they differ", e.Place, e.Name(), entries[at].Name(), entries[at].Place))
		}
	}
	return refusedIf(faults)
}

func refusedIf(faults []error) error {
	if err := errors.Join(faults...); err != nil {
		return BadInput(fmt.Errorf("%w\n%s", err, "Nothing was stored."))
	}
	return nil
}

func (c *Cluster) namespacesToApply(ctx context.Context, o ApplyOptions, report *Applied) ([]string, error) {
	namespaces := slices.Clone(o.Namespaces)
	if i := slices.IndexFunc(namespaces, func(name string) bool { return !namespacePattern.MatchString(name) }); i >= 0 {
		return nil, badInput("%.100q is not a namespace: write TENANT/NAMESPACE", namespaces[i])
	}
	if o.Prune && len(namespaces) == 0 {
		var err error
		if namespaces, err = c.namespaces(ctx); isRefusal(err) {
			report.Notes = append(report.Notes, "This role may not list the cluster's namespaces, so only those of the file are pruned. --namespace names more.")
		} else if err != nil {
			return nil, err
		}
	}
	for _, e := range o.Entries {
		namespaces = append(namespaces, e.Namespace)
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces), nil
}

func isRefusal(err error) bool {
	return admin.HasStatus(err, http.StatusUnauthorized) || admin.HasStatus(err, http.StatusForbidden)
}

// withOtherClusters adds a plan for each, since clusters may each have a configuration store of their own.
func (c *Cluster) withOtherClusters(ctx context.Context, plans []*plan, o ApplyOptions) ([]*plan, error) {
	settings := sync.OnceValues(func() (map[string]string, error) { return c.admin.Configuration(ctx) })
	others, err := each(ctx, plans, func(ctx context.Context, local *plan) (others []*plan, err error) {
		clusters, err := c.admin.ReplicationClusters(ctx, local.namespace)
		if err != nil || len(clusters) < 2 {
			return nil, err
		}
		own, err := settings()
		for _, name := range slices.DeleteFunc(clusters, func(name string) bool { return name == own["clusterName"] }) {
			var other *plan
			if err == nil {
				other, err = c.planElsewhere(ctx, name, local.namespace, o)
			}
			if err != nil {
				return nil, fmt.Errorf("%s is replicated, and its cluster %s cannot be given the filters: %v\n"+
					"hint: give --local, and apply the file in each cluster that has a configuration store of its own", local.namespace, name, err)
			}
			others = append(others, other)
		}
		return others, nil
	})
	return append(plans, slices.Concat(others...)...), err
}

func (c *Cluster) planElsewhere(ctx context.Context, cluster, namespace string, o ApplyOptions) (*plan, error) {
	peer, err := c.admin.Peer(ctx, cluster)
	if err != nil {
		return nil, err
	}
	return (&Cluster{admin: peer}).plan(ctx, cluster, namespace, o)
}

// vetPlans makes the checks of sub set, for each new or changed entry on each topic that it matches.
// No listing has Pulsar 5's scalable topics, so an entry covers their segments without being tried on their messages.
func (c *Cluster) vetPlans(ctx context.Context, plans []*plan, force bool, report *Applied) error {
	type trial struct {
		topic   topic
		entries []declare.Entry
	}
	var trials []trial
	var partitions []partition
	faults := map[string]error{} // the first of each entry
	for _, p := range plans {
		for _, e := range p.changed() {
			if meant := p.meantAsExpression(e.Declaration); meant != "" && !force && !e.Force {
				faults[e.Place] = fmt.Errorf("%s: %s matches nothing, since a dot is only a dot; write %s\nhint: if that is meant, give the filter force: true", e.Place, e.Name(), meant)
			} else if !p.matchesTopic(e.Declaration) && len(p.missing(e)) == 0 {
				report.Warnings = append(report.Warnings, fmt.Sprintf("%s: %s/%s matches no topic yet", e.Place, e.Namespace, e.Topic))
			}
		}
		untried := p.changed()
		for _, t := range p.topics {
			entries := slices.DeleteFunc(p.changed(), func(e declare.Entry) bool { return !e.MatchesTopic(t.name) })
			untried = slices.DeleteFunc(untried, func(e declare.Entry) bool { return e.MatchesTopic(t.name) })
			trials = append(trials, trial{t, slices.DeleteFunc(entries, t.hasAlready)})
		}
		for _, e := range untried {
			trials = append(trials, trial{topic{name: persistent + e.Namespace + "/" + string(e.Topic)}, []declare.Entry{e}})
		}
		partitions = append(partitions, partitionsOf(p.topics)...)
	}
	if err := c.requireDeclarations(ctx, plans); err != nil {
		return err
	}
	rules := sync.OnceValue(func() brokerRules { return c.brokerRules(ctx, partitions) })
	var mutex sync.Mutex
	_, err := each(ctx, trials, func(ctx context.Context, tr trial) (_ struct{}, _ error) {
		evidence := sync.OnceValue(func() (e Evidence) {
			if len(tr.topic.partitions) > 0 {
				e = c.gather(ctx, tr.topic)
			}
			return e
		})
		for _, e := range tr.entries {
			vetting, err := Change{Selector: new(e.Properties[jms.KeySelector]), Force: force || e.Force}.vetBy(ctx, rules(), tr.topic, nil, e.Properties, evidence)
			mutex.Lock()
			if where := e.Place + ": on " + shortName(tr.topic.name); err == nil {
				report.warnOf(where, vetting)
			} else if faults[e.Place] == nil {
				faults[e.Place] = fmt.Errorf("%s: %s", where, reasonOf(err))
			}
			mutex.Unlock()
		}
		return
	})
	if err != nil {
		return err
	}
	slices.Sort(report.Warnings)
	return refusedIf(slices.SortedFunc(maps.Values(faults), func(a, b error) int { return strings.Compare(a.Error(), b.Error()) }))
}

// reasonOf words a refusal for a file, where the options are keys.
func reasonOf(err error) string {
	if refusal, isRefused := errors.AsType[Refusal](err); isRefused {
		return refusal.reasons() + "\nhint: if that is meant, give the filter force: true"
	} else if fault, isFault := errors.AsType[*selector.Error](err); isFault {
		return fault.Message + "\n" + fault.Report()
	}
	return strings.ReplaceAll(err.Error(), "give --dialect default or --dialect starlight", "give the filter dialect: default or dialect: starlight")
}

// hasAlready reports whether the entry only takes over the selectors that its subscriptions have.
func (t topic) hasAlready(e declare.Entry) (has bool) {
	for _, found := range t.matching(e.Declaration) {
		if has = maps.Equal(declare.Declarable(found.Properties), e.Properties); !has {
			return false
		}
	}
	return has
}

// requireDeclarations fails where the broker that answers is known not to apply them.
func (c *Cluster) requireDeclarations(ctx context.Context, plans []*plan) error {
	if !slices.ContainsFunc(plans, func(p *plan) bool { return len(p.changed()) > 0 }) {
		return nil
	}
	switch p, err := pluginOfBroker(ctx, c.admin); {
	case err == nil && p.lacks(declarations):
		return errors.New("the broker's plugin applies no declarations, so nothing was stored: upgrade it, or see filterdDeclarationsEnabled and filterd doctor")
	case err == nil && p.version == "" && c.allowsNoFilter(ctx):
		return errors.New("the broker has no plugin to apply declarations, so nothing was stored: see filterd doctor")
	}
	return nil
}
