package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
)

func subReplayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "replay TOPIC SUBSCRIPTION",
		Short: "Take a subscription back to where a wrong selector began to apply",
		Long: `Take every partition back to where a selector began to apply, so that what it dropped is judged again.
Correct the selector first. It goes back to the newest one that has been replaced, or else to the one that stands.
It first shows the recent selectors, and what is still stored. Messages that were received since then come again.`,
		Example: "  filterd sub replay orders billing --dry-run\n  filterd sub replay orders billing\n  filterd sub replay orders billing --to oldest",
	}
	dryRun := command.Flags().Bool("dry-run", false, "only show what it would do")
	to := operator.ToSuspect
	command.Flags().Func("to", "go back to the selector with this `NUMBER` in the list, or with oldest, to the oldest stored message", func(value string) (err error) {
		if strings.EqualFold(value, "oldest") {
			to = operator.ToOldest
		} else if to, err = strconv.Atoi(value); err != nil || to < 1 {
			return errors.New("write a selector's number, or oldest")
		}
		return nil
	})
	_ = command.RegisterFlagCompletionFunc("to", cobra.FixedCompletions([]string{"oldest"}, cobra.ShellCompDirectiveNoFileComp))
	return withTarget(command, 0, 0, func(t target) error {
		var failure error // follows the report
		err := onCluster(command, func(ctx context.Context, cluster *operator.Cluster) (outcome operator.ReplayOutcome, err error) {
			plan, err := cluster.PlanReplay(ctx, t.topic, t.name, to)
			if err == nil {
				err = showPlan(command, plan)
			}
			switch {
			case err != nil, *dryRun:
			case to == operator.ToSuspect && !plan.HasRecord():
				failure = errors.New("there is no record of where a selector began\nhint: --to oldest goes back to the oldest stored message")
			default:
				if err := cluster.Replay(ctx, &plan); err != nil {
					failure = clusterFailure(err)
				}
			}
			return operator.ReplayOutcome{Replay: plan, DryRun: *dryRun}, err
		}, nil)
		if err != nil {
			return err
		}
		return failure
	})
}

// showPlan leaves JSON to the end, where one object has both the plan and the outcome.
func showPlan(command *cobra.Command, plan operator.Replay) (err error) {
	if asJSON, _ := command.Flags().GetBool("json"); !asJSON {
		err = writeReport(command, plan)
	}
	for _, warning := range plan.Warnings {
		fmt.Fprintln(command.ErrOrStderr(), "warning:", warning)
	}
	return err
}
