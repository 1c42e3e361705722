package main

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/app/declare"
	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
	"github.com/pulsar-filter/pulsar-filter/internal/app/yamlfile"
)

func applyCommand() *cobra.Command {
	var o operator.ApplyOptions
	command := &cobra.Command{
		Use:   "apply FILE...",
		Short: "Declare the filters of a file, for present and future subscriptions",
		Long: `Make the cluster's declared filters agree with YAML files such as this:

  filters:
    - topic: public/default/orders-*     # a name or a pattern
      subscription: billing              # likewise
      selector: region = 'eu' AND total > 100

A declaration holds from the first message for every subscription that it matches, however and whenever that is
made, and replaces any selector of its own. An entry may also have dialect, plainNames, countOnly, exact, dropEarly
and force, as filterd sub set has. With position: earliest or latest, its subscription is created where it is missing.

It can be run again and again. Each new selector is checked as by filterd sub set, and nothing is stored if one fails.
It exits 2 for that, and 1 if the cluster fails or a broker does not apply what is stored.`,
		Example: "  filterd apply filters.yaml --dry-run\n  filterd apply filters.yaml --prune",
		Args:    arguments(1, math.MaxInt),
		RunE: func(command *cobra.Command, args []string) error {
			if len(o.Namespaces) > 0 && !o.Prune {
				return errors.New("--namespace says where to prune, and needs --prune")
			}
			for _, path := range args {
				entries, err := readFilters(path, command.InOrStdin())
				if err != nil {
					return showFaults(command, err)
				}
				o.Entries = append(o.Entries, entries...)
			}
			return onCluster(command, func(ctx context.Context, cluster *operator.Cluster) (*operator.Applied, error) {
				applied, err := cluster.Apply(ctx, o)
				if err == nil && !wantsJSON(command) {
					warn(command, applied.Warnings)
				}
				return applied, err
			}, (*operator.Applied).IsDone)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&o.DryRun, "dry-run", false, "check and print the difference, and store nothing")
	flags.BoolVar(&o.Prune, "prune", false, "remove each of the cluster's declarations that the files lack")
	flags.StringSliceVar(&o.Namespaces, "namespace", nil, "prune only in this `TENANT/NAMESPACE`, and in those of the files")
	flags.BoolVar(&o.Force, "force", false, "store even a selector that seems to have a mistake")
	flags.BoolVar(&o.Local, "local", false, "leave out the other clusters of a replicated namespace")
	return addClusterFlags(command)
}

func readFilters(path string, stdin io.Reader) ([]declare.Entry, error) {
	file, name, err := openInput(path, stdin)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := yamlfile.ReadFrom(file, name)
	if err != nil {
		return nil, err
	}
	return declare.Parse(name, content)
}

func exportCommand() *cobra.Command {
	var declaredOnly bool
	command := &cobra.Command{
		Use:   "export [TOPIC | TENANT/NAMESPACE]...",
		Short: "Write the filters of a cluster as a file for apply",
		Long: `Write the declarations of the topics and namespaces named, or of all, as a file that filterd apply reads.
It also has an entry for each durable subscription with a selector of its own, so that applying the file takes those over.`,
		Example:           "  filterd export > filters.yaml",
		Args:              arguments(0, math.MaxInt),
		ValidArgsFunction: completeTopics,
		RunE: func(command *cobra.Command, args []string) error {
			return withCluster(command, func(ctx context.Context, cluster *operator.Cluster) error {
				all, warnings, err := cluster.Export(ctx, args, declaredOnly)
				if err != nil {
					return err
				}
				warn(command, warnings)
				return declare.Write(command.OutOrStdout(), all)
			})
		},
	}
	command.Flags().BoolVar(&declaredOnly, "declared", false, "leave out the selectors that subscriptions have of their own; this loads no topic")
	addConnectionFlags(command.Flags())
	return command
}
