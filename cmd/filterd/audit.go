package main

import (
	"context"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
)

func auditCommand() *cobra.Command {
	var only string
	var all bool
	command := addClusterFlags(&cobra.Command{
		Use:   "audit [TOPIC | TENANT/NAMESPACE]...",
		Short: "List the selectors that an upgrade, or a move from Starlight, could affect",
		Long: `List each stored selector, and each connected consumer's, that no longer compiles or may drop what it
selected before this release, with the kind of change as CHANGELOG.md names it. Also list each that can never
be true. Where Starlight is in play, or with --all or --only starlight, list each that the two dialects could
answer differently, or that Starlight's Java client cannot parse.
It looks at the topics and namespaces named, or at all. The broker need not run filterd. It exits 1 if it lists any.`,
		Example:           "  filterd audit\n  filterd audit shop/live --only upgrade",
		Args:              arguments(0, math.MaxInt),
		ValidArgsFunction: completeTopics,
		RunE: func(command *cobra.Command, args []string) error {
			concern := operator.Concern(only)
			if concern != "" && concern != operator.OfUpgrade && concern != operator.OfStarlight {
				return fmt.Errorf("--only is %q: write upgrade or starlight", only)
			}
			if all && concern == "" {
				concern = operator.OfAll
			}
			return onCluster(command, func(ctx context.Context, cluster *operator.Cluster) (operator.Audit, error) {
				return cluster.Audit(ctx, args, concern)
			}, func(audit operator.Audit) bool { return len(audit.Findings) == 0 })
		},
	})
	command.Flags().StringVar(&only, "only", "", "look only for what concerns an upgrade, or starlight")
	addAllFlag(command, &all)
	return command
}
