package operator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/app/declare"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// Export lists the declarations that bear on some topics and namespaces, or all. Unless told
// otherwise it adds one for each durable subscription that has a selector of its own.
// A file's force, position and comments are not stored, so they do not come back.
func (c *Cluster) Export(ctx context.Context, scopes []string, declaredOnly bool) (all []declare.Declaration, warnings []string, err error) {
	if len(scopes) == 0 {
		if scopes, err = c.namespaces(ctx); err != nil {
			return nil, nil, fmt.Errorf("list every namespace (or name some): %w", err)
		}
	}
	lists, err := each(ctx, scopes, c.declarationsOf)
	if all = slices.Concat(lists...); err != nil || declaredOnly {
		return inOrder(all), nil, err
	}
	topics, err := c.topicsIn(ctx, scopes)
	declared := slices.Clone(all)
	for _, t := range topics {
		for _, name := range t.durableNames() {
			s := t.subscription(name)
			if !s.Active || s.Declared || declarationFor(declared, t.name, name) != nil {
				continue
			}
			own := declare.Declaration{
				Namespace: admin.Namespace(t.name), Subscription: declare.Pattern(name), Properties: declare.Declarable(s.Properties),
			}
			own.Topic = declare.Pattern(strings.TrimPrefix(t.name, persistent+own.Namespace+"/"))
			if slices.ContainsFunc(s.Differing, func(d Difference) bool { return !d.Missing }) {
				warnings = append(warnings, fmt.Sprintf("the partitions of %s differ, and the file has what most of them have", own.Name()))
			}
			if !own.Topic.IsName() || !own.Subscription.IsName() {
				warnings = append(warnings, fmt.Sprintf("%s is left out, since the * in its name would match others", own.Name()))
			} else if err := own.CheckInFile(); err != nil {
				warnings = append(warnings, fmt.Sprintf("%s is left out, since apply could not read it: %v", own.Name(), err))
			} else {
				all = append(all, own)
			}
		}
	}
	return inOrder(all), warnings, err
}

func inOrder(all []declare.Declaration) []declare.Declaration {
	slices.SortFunc(all, declare.Compare)
	return slices.CompactFunc(all, func(a, b declare.Declaration) bool { return declare.Compare(a, b) == 0 })
}

// declarationsOf takes a namespace or a topic.
func (c *Cluster) declarationsOf(ctx context.Context, scope string) ([]declare.Declaration, error) {
	namespace, topic := scope, ""
	if !namespacePattern.MatchString(scope) {
		var err error
		if topic, err = fullName(scope); err != nil {
			return nil, err
		}
		namespace = admin.Namespace(topic)
	}
	text, err := c.storedDeclarations(ctx, namespace)
	if err != nil {
		return nil, err
	}
	all, err := declare.Decode(namespace, text)
	return slices.DeleteFunc(all, func(d declare.Declaration) bool { return topic != "" && !d.MatchesTopic(jms.WithoutPartition(topic)) }), err
}

// refuseDeclared fails for a change that the plugin would undo. A role that may not read the declarations goes by the subscription's mark.
// A new subscription has none, so such a role can create it, and the plugin then replaces its selector.
func (c *Cluster) refuseDeclared(ctx context.Context, topic, name string, isMarked bool) error {
	all, err := c.declarationsOf(ctx, topic)
	if d := declarationFor(all, topic, name); d != nil {
		return badInput("its filter is declared, as %s: %s\nhint: change it in the file, and run filterd apply; filterd export writes the file",
			d.Name(), shortened(setupOf(d.Properties).describe(), 200))
	} else if err != nil && isMarked {
		return badInput("its filter is declared\nhint: change it in the file, and run filterd apply")
	}
	return nil
}
