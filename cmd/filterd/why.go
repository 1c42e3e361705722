package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
)

func whyCommand() *cobra.Command {
	var name string
	var models modelFlags
	command := &cobra.Command{
		Use:   "why TOPIC --subscription NAME MESSAGE-ID",
		Short: "Explain what a subscription's rules make of one stored message",
		Long: `Explain what the rules of a subscription, and of each connected consumer, make of one stored message,
and say whether it is acknowledged. It acknowledges nothing, and exits 0 for any outcome.

The id is LEDGER:ENTRY[:PARTITION[:INDEX]], or as JMS, the C++ and Python clients or pulsar-admin print it.
Without an index, every message of a batch is listed.

A plain consumer is sent only its matches of a batch, and counts them from 0. For an id from its log, give --id seen.
Without --id the stored message is explained, after a list of any others that the id can name.`,
		Example:           "  filterd why orders --subscription billing 12:345\n  filterd why orders -s billing ID:12:346:-1:7\n  filterd why orders -s billing --id seen 12:346:-1:0",
		Args:              arguments(2, 2),
		ValidArgsFunction: completeFirstTopic,
	}
	subscriptionFlag(command, &name, "the subscription's `NAME`")
	var numbering operator.Numbering
	command.Flags().Func("id", "`WHOSE` index the id has: stored, as a producer's, or seen, as a plain consumer's", func(whose string) error {
		if numbering = operator.Numbering(strings.ToLower(whose)); numbering != operator.Stored && numbering != operator.Seen {
			return errors.New("write stored or seen; the message id itself is an argument")
		}
		return nil
	})
	_ = command.RegisterFlagCompletionFunc("id", cobra.FixedCompletions([]string{string(operator.Stored), string(operator.Seen)}, cobra.ShellCompDirectiveNoFileComp))
	models.addDirectory(command)
	dialect := optionalDialect(command, "judge in this `DIALECT`, not the subscription's or the broker's")
	plainNames := optionalPlainNames(command)
	var all bool
	addAllFlag(command, &all)
	command.RunE = func(command *cobra.Command, args []string) error {
		if name == "" {
			return errors.New("--subscription is missing\nusage: " + command.UseLine())
		}
		opened, err := models.open(nil)
		if err != nil {
			return err
		}
		defer opened.Close()
		return onCluster(command, func(ctx context.Context, cluster *operator.Cluster) (*operator.Inquiry, error) {
			cluster.Models = opened
			inquiry, err := cluster.Why(ctx, args[0], name, args[1], numbering, operator.Change{Dialect: dialect(), PlainNames: plainNames(), AllWarnings: all})
			if err == nil && !wantsJSON(command) {
				printWarnings(command.ErrOrStderr(), "selector", nil, inquiry.Warnings, false)
			}
			return inquiry, err
		}, nil)
	}
	return addClusterFlags(command)
}
