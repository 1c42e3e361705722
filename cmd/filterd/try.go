package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// defaultEntries keeps a first try quick, and light on a broker with terabytes retained.
const defaultEntries = 10_000

func tryCommand() *cobra.Command {
	var options operator.TryOptions
	var models modelFlags
	command := &cobra.Command{
		Use:   "try TOPIC SELECTOR",
		Short: "Try a selector on a topic's stored messages, and acknowledge none",
		Long: `Try a selector on the newest messages that a topic stores. It shows the share selected, each clause's
share, the values of its properties and fields, those that never occur or have another type, and samples.
No subscription is changed.

With --subscription it reads that subscription's whole backlog instead. It counts the messages that the present
selector keeps, and those of them that the new one would drop. The selector may then be left out.

When interrupted it reports on what it has read, and exits 1.`,
		Example: `  filterd try orders "region = 'eu' AND total > 100"` + "\n  filterd try orders --subscription billing\n" +
			`  filterd try orders --subscription billing "region = 'us'"`,
		Args:              arguments(1, 2),
		ValidArgsFunction: completeFirstTopic,
	}
	flags := command.Flags()
	subscriptionFlag(command, &options.Subscription, "read the backlog of the subscription with this `NAME`")
	flags.Int64Var(&options.Entries, "entries", defaultEntries, "read only the newest `N` entries, of which a batch is one; 0 reads all, as --subscription does")
	flags.IntVar(&options.Samples, "samples", 3, "show `N` messages of each kind")
	models.addDirectory(command)
	dialect := optionalDialect(command, "judge in this `DIALECT`, not the subscription's or the broker's")
	plainNames := optionalPlainNames(command)
	addAllFlag(command, &options.AllWarnings)
	command.RunE = func(command *cobra.Command, args []string) error {
		switch {
		case options.Subscription == "" && len(args) < 2:
			return errors.New("give a selector, or --subscription\nusage: " + command.UseLine())
		case options.Entries < 0 || options.Samples < 0:
			return errors.New("--entries and --samples cannot be negative")
		case options.Subscription != "" && !flags.Changed("entries"):
			options.Entries = 0
		}
		meter := newMeter(command.ErrOrStderr())
		options.Topic, options.Dialect, options.Progress = args[0], dialect(), meter.show
		options.PlainNames = plainNames()
		name := "selector"
		if len(args) == 2 {
			source, file, err := readSelector(args[1], command.InOrStdin())
			if err == nil {
				err = inFile(file, compileEarly(source, options.Dialect))
			}
			if err != nil {
				return err
			}
			options.Selector, name = &source, file
		}
		opened, err := models.open(nil)
		if err != nil {
			return err
		}
		defer opened.Close()
		return onCluster(command, func(ctx context.Context, cluster *operator.Cluster) (*operator.Trial, error) {
			cluster.Models = opened
			trial, err := cluster.Try(ctx, options)
			if meter.clear(); err == nil && !wantsJSON(command) {
				printWarnings(command.ErrOrStderr(), name, trial.Mistakes, trial.Warnings, false)
			}
			return trial, inFile(name, err)
		}, func(trial *operator.Trial) bool { return !trial.CutShort })
	}
	return addClusterFlags(command)
}

// compileEarly finds the faults that need no cluster. Unless a dialect is stated, either may turn out to apply.
func compileEarly(source string, stated *string) error {
	var dialect selector.Dialect
	isStated := stated != nil && *stated != "" && dialect.UnmarshalText([]byte(*stated)) == nil
	_, err := dialect.Compile(source)
	if err != nil && !isStated {
		if _, other := selector.Starlight.Compile(source); other == nil {
			return nil
		}
	}
	return err
}
