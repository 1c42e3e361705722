package main

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
)

func doctorCommand() *cobra.Command {
	var options operator.DoctorOptions
	var probes bool
	command := &cobra.Command{
		Use:   "doctor [TOPIC | TENANT/NAMESPACE]...",
		Short: "Check that the brokers filter as they are meant to",
		Long: `Check on each broker that the plugin is loaded, that its daemon answers, that the settings allow what
the subscriptions ask for, and that Starlight's publish-time filter is gone. It looks at the subscriptions of
the topics and namespaces named, or of all. Without --probe it writes nothing. It exits 1 if a check failed.`,
		Example:           "  filterd doctor\n  filterd doctor --probe --probe-namespace shop/test shop/live",
		Args:              arguments(0, math.MaxInt),
		ValidArgsFunction: completeTopics,
		RunE: func(command *cobra.Command, args []string) error {
			switch {
			case !probes && command.Flags().Changed("probe-namespace"):
				return errors.New("--probe-namespace needs --probe")
			case !probes:
				options.ProbeNamespace = ""
			case options.ProbeNamespace == "":
				return errors.New("--probe-namespace is empty")
			}
			return onCluster(command, func(ctx context.Context, cluster *operator.Cluster) (operator.Diagnosis, error) {
				options.Scopes = args
				return cluster.Doctor(ctx, options)
			}, func(d operator.Diagnosis) bool { return d.Healthy })
		},
	}
	command.Flags().BoolVar(&probes, "probe", false, "also filter two messages on a temporary topic")
	command.Flags().StringVar(&options.ProbeNamespace, "probe-namespace", "public/default", "the `TENANT/NAMESPACE` of that topic")
	command.Flags().DurationVar(&options.Wait, "wait", 5*time.Second, "how long a daemon that is not answering is given to start")
	command.Flags().BoolVar(&options.All, "all", false, "also warn of each selector that Starlight could answer differently")
	return addClusterFlags(command)
}
