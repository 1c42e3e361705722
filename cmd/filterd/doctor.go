package main

import (
	"context"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/operator"
)

func doctorCommand() *cobra.Command {
	var options operator.DoctorOptions
	command := &cobra.Command{
		Use:   "doctor [TOPIC | TENANT/NAMESPACE]...",
		Short: "Check that the brokers filter as they are meant to",
		Long: `Check on each broker that the plugin is loaded, that its daemon answers, that the settings allow what
the subscriptions ask for, and that Starlight's publish-time filter is gone. It looks at the subscriptions of
the topics and namespaces named, or of all. Without --probe it writes nothing. It exits 1 if a check failed.`,
		Example:           "  filterd doctor\n  filterd doctor --probe=shop/test shop/live",
		Args:              arguments(0, math.MaxInt),
		ValidArgsFunction: completeTopics,
		RunE: func(command *cobra.Command, args []string) error {
			return onCluster(command, func(ctx context.Context, cluster *operator.Cluster) (operator.Diagnosis, error) {
				options.Scopes = args
				return cluster.Doctor(ctx, options)
			}, func(d operator.Diagnosis) bool { return d.Healthy })
		},
	}
	command.Flags().StringVar(&options.ProbeNamespace, "probe", "", "also filter two messages on a temporary topic in this `NAMESPACE`")
	command.Flag("probe").NoOptDefVal = "public/default"
	command.Flags().DurationVar(&options.Wait, "wait", 5*time.Second, "how long a daemon that is not answering is given to start")
	return addClusterFlags(command)
}
