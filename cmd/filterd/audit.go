package main

import (
	"context"
	"math"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/operator"
)

func auditCommand() *cobra.Command {
	return addClusterFlags(&cobra.Command{
		Use:   "audit [TOPIC | TENANT/NAMESPACE]...",
		Short: "List the selectors that a move from Starlight could affect",
		Long: `List each stored selector, and each connected consumer's, that the two dialects could answer differently,
that Starlight's Java client cannot parse, or that can never be true. It looks at the topics and namespaces
named, or at all. The broker need not run filterd. It exits 1 if it lists any.`,
		Example:           "  filterd audit\n  filterd audit shop/live",
		Args:              arguments(0, math.MaxInt),
		ValidArgsFunction: completeTopics,
		RunE: func(command *cobra.Command, args []string) error {
			return onCluster(command, func(ctx context.Context, cluster *operator.Cluster) (operator.Audit, error) {
				return cluster.Audit(ctx, args)
			}, func(audit operator.Audit) bool { return len(audit.Findings) == 0 })
		},
	})
}
