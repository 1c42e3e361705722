package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
)

func statusCommand() *cobra.Command {
	var watches bool
	var interval time.Duration
	command := &cobra.Command{
		Use:   "status [TOPIC | TENANT/NAMESPACE]...",
		Short: "Show the health of each filtered subscription",
		Long: `Give a line for each filtered subscription of the topics and namespaces named, or of all: its state, the share
of messages that it has selected lately, and its matching backlog. For trouble it gives the cause and a remedy.

The states are ok, held, parked, dropping everything, undecided, not exact and dry run; or unknown, if the broker's
plugin cannot be asked. It exits 1 if a subscription is not ok, unless a setting asks for that.`,
		Example:           "  filterd status\n  filterd status shop/live --watch",
		Args:              arguments(0, math.MaxInt),
		ValidArgsFunction: completeTopics,
		RunE: func(command *cobra.Command, args []string) error {
			look := func(ctx context.Context, cluster *operator.Cluster) (operator.Healths, error) {
				return cluster.Status(ctx, args)
			}
			if !watches {
				return onCluster(command, look, operator.Healths.AreWell)
			} else if interval <= 0 {
				return errors.New("--interval must be above 0")
			}
			return withCluster(command, func(ctx context.Context, cluster *operator.Cluster) error {
				return watch(ctx, command, interval, func() (operator.Healths, error) { return look(ctx, cluster) })
			})
		},
	}
	command.Flags().BoolVarP(&watches, "watch", "w", false, "look again and again, until it is interrupted")
	command.Flags().DurationVar(&interval, "interval", 2*time.Second, "how long --watch waits between two looks")
	return addClusterFlags(command)
}

// watch goes on past a failure of the cluster, unless that is the first look. It ends as its last look did.
func watch(ctx context.Context, command *cobra.Command, interval time.Duration, look func() (operator.Healths, error)) (outcome error) {
	for isFirst := true; ; isFirst = false {
		all, err := look()
		switch {
		case ctx.Err() != nil:
			return outcome
		case err != nil && isFirst:
			return err
		case err != nil:
			fmt.Fprintln(command.ErrOrStderr(), "filterd:", escaped(access.Redact(err.Error())))
		default:
			if out := command.OutOrStdout(); !wantsJSON(command) {
				if isTerminal(out) {
					fmt.Fprint(out, "\x1b[H\x1b[2J")
				}
				fmt.Fprintf(out, "\n%s\n", time.Now().Format(time.DateTime))
			}
			if err := writeReport(command, all); err != nil {
				return err
			}
		}
		if outcome = nil; err != nil || !all.AreWell() {
			outcome = exitError{status: exitFailure}
		}
		select {
		case <-ctx.Done():
			return outcome
		case <-time.After(interval):
		}
	}
}
