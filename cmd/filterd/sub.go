package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
)

func subCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "sub",
		Aliases: []string{"subscription", "subscriptions"},
		Short:   "Create, change and show the selectors of subscriptions",
		Long: `Create, change and show the selectors of subscriptions, on every partition of a topic.
The subscription's name follows the topic, or is given with --subscription.

They exit 1 if the partitions of a subscription differ, or if the cluster fails.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(subCreateCommand(), subSetCommand(), subGetCommand(), subClearCommand(), subListCommand(), subReplayCommand())
	return addClusterFlags(command)
}

// target is the arguments of a command on one subscription.
type target struct {
	topic, name string
	rest        []string
}

// onSubscription completes a command that takes a topic, a subscription, and from least to most arguments more.
func onSubscription(command *cobra.Command, least, most int, work func(context.Context, *operator.Cluster, target) (operator.Subscription, error)) *cobra.Command {
	return withTarget(command, least, most, func(t target) error {
		return onCluster(command, func(ctx context.Context, cluster *operator.Cluster) (operator.Subscription, error) {
			return work(ctx, cluster, t)
		}, operator.Subscription.IsAlike)
	})
}

// withTarget reads the arguments of such a command.
func withTarget(command *cobra.Command, least, most int, run func(target) error) *cobra.Command {
	var name string
	subscriptionFlag(command, &name, "the subscription's `NAME`, in place of the second argument")
	command.ValidArgsFunction = func(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 1 && name == "" {
			return completeSubscription(command, args, prefix)
		}
		return completeFirstTopic(command, args, prefix)
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		if strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://") {
			return errors.New("-s names the subscription, as in pulsar-admin; give the address with --admin-url")
		}
		if name != "" && len(args) > 0 {
			args = append([]string{args[0], name}, args[1:]...)
		}
		if err := arguments(2+least, 2+most)(command, args); err != nil {
			return err
		}
		if args[1] == "" {
			return errors.New("the subscription's name is empty")
		}
		return run(target{args[0], args[1], args[2:]})
	}
	return command
}

// storing adds the flags that create and set share, and gives store the change that they and any selector make.
func storing(command *cobra.Command, least int, store func(context.Context, *operator.Cluster, target, operator.Change) (operator.Subscription, error)) *cobra.Command {
	flags := command.Flags()
	dialect := optionalDialect(command, "store the `DIALECT` of this subscription's selectors; \"\" leaves it to the broker")
	plainNames := optionalPlainNames(command)
	var all bool
	addAllFlag(command, &all)
	countOnly := flags.Bool("count-only", false, "store the selector, but have the broker only count its verdicts; =false ends that")
	exact := flags.Bool("exact", false, "have the broker send only the matches of a batch, as it does by default except in the starlight dialect; =false sends batches whole")
	dropEarly := flags.Bool("drop-early", false, "have the broker acknowledge misses even while there is no consumer, up to the first waiting match; =false ends that")
	force := flags.Bool("force", false, "store even a selector that seems to have a mistake")
	flags.Bool("dry-run", false, "")
	flags.Lookup("dry-run").Hidden = true
	command.Args = refuseMistakes
	return onSubscription(command, least, 1, func(ctx context.Context, cluster *operator.Cluster, t target) (operator.Subscription, error) {
		change := operator.Change{Dialect: dialect(), DryRun: ifSet(command, "count-only", countOnly), Exact: ifSet(command, "exact", exact), Force: *force}
		change.PlainNames, change.AllWarnings, change.DropEarly = plainNames(), all, ifSet(command, "drop-early", dropEarly)
		return withSelector(command, t.rest, func(source *string) (operator.Subscription, error) {
			change.Selector = source
			stored, err := store(ctx, cluster, t, change)
			if v := stored.Vetting; v != nil {
				printWarnings(command.ErrOrStderr(), "selector", v.Mistakes, v.Warnings, false)
			}
			if refusal, isRefused := errors.AsType[operator.Refusal](err); isRefused && wantsJSON(command) {
				err = errors.Join(err, writeJSON(command, map[string]any{"refused": true, "vetting": refusal.Vetting}))
			}
			warn(command, stored.Cautions)
			return stored, err
		})
	})
}

// refuseMistakes catches the command lines that would store something else than was meant.
func refuseMistakes(command *cobra.Command, args []string) error {
	if command.Flags().Changed("dry-run") {
		return errors.New("there is no --dry-run, and nothing was stored\n" +
			"hint: filterd try shows what a selector would do, and changes nothing; --count-only stores it, and has the broker only count its verdicts")
	}
	if i := slices.IndexFunc(args, func(arg string) bool { return arg == "true" || arg == "false" }); i >= 0 {
		var spellings []string
		command.Flags().Visit(func(flag *pflag.Flag) {
			if flag.Value.Type() == "bool" {
				spellings = append(spellings, "--"+flag.Name+"="+args[i])
			}
		})
		if len(spellings) > 0 {
			return fmt.Errorf("%s would be read as an argument, not as the value of a switch\nhint: write %s; as a selector, write %s",
				args[i], strings.Join(spellings, " or "), strings.ToUpper(args[i]))
		}
	}
	return nil
}

func ifSet[T any](command *cobra.Command, flag string, value *T) *T {
	if command.Flags().Changed(flag) {
		return value
	}
	return nil
}

const vettingHelp = `
What the selector misses is acknowledged for good, so it is first tried on the topic's schema and newest messages.
Without --force, nothing is stored if a name occurs nowhere while a near one does, if a comparison is undecided
for most messages, if a word lacks its quotes, or if it can never be true. filterd try shows more.`

func subCreateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "create TOPIC SUBSCRIPTION SELECTOR",
		Short: "Create a subscription with a selector",
		Long: `Create a durable subscription with a selector, on each partition that lacks it.
` + vettingHelp,
		Example: `  filterd sub create orders billing "region = 'eu'" --position earliest`,
	}
	position := command.Flags().String("position", "latest", "where it starts: `earliest` or latest")
	_ = command.RegisterFlagCompletionFunc("position", cobra.FixedCompletions([]string{"earliest", "latest"}, cobra.ShellCompDirectiveNoFileComp))
	command.PreRunE = func(*cobra.Command, []string) error {
		if *position = strings.ToLower(*position); *position != "earliest" && *position != "latest" {
			return fmt.Errorf("--position is %.40q, not earliest or latest", *position)
		}
		return nil
	}
	return storing(command, 1, func(ctx context.Context, cluster *operator.Cluster, t target, change operator.Change) (operator.Subscription, error) {
		return cluster.CreateSubscription(ctx, t.topic, t.name, *position == "earliest", change)
	})
}

func subSetCommand() *cobra.Command {
	return storing(&cobra.Command{
		Use:   "set TOPIC SUBSCRIPTION [SELECTOR]",
		Short: "Change a subscription's selector",
		Long: `Change a subscription's selector or options, and keep its other properties. It takes effect at once.
` + vettingHelp,
		Example: `  filterd sub set orders billing "region = 'eu' AND total > 100"` + "\n  filterd sub set orders billing --exact=false",
	}, 0, func(ctx context.Context, cluster *operator.Cluster, t target, change operator.Change) (operator.Subscription, error) {
		return cluster.SetSubscription(ctx, t.topic, t.name, change)
	})
}

func subGetCommand() *cobra.Command {
	return onSubscription(&cobra.Command{
		Use:     "get TOPIC SUBSCRIPTION",
		Short:   "Show a subscription's selector, and any partition that differs",
		Example: "  filterd sub get orders billing",
	}, 0, 0, func(ctx context.Context, cluster *operator.Cluster, t target) (operator.Subscription, error) {
		return cluster.Subscription(ctx, t.topic, t.name)
	})
}

func subClearCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "clear TOPIC SUBSCRIPTION",
		Short:   "Remove a subscription's selector, and keep the subscription",
		Example: "  filterd sub clear orders billing",
	}
	all := command.Flags().Bool("all", false, "remove its --dialect, --plain-names, --count-only, --drop-early and --exact too")
	return onSubscription(command, 0, 0, func(ctx context.Context, cluster *operator.Cluster, t target) (operator.Subscription, error) {
		return cluster.ClearSubscription(ctx, t.topic, t.name, *all)
	})
}

func subListCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "list [TOPIC | TENANT/NAMESPACE]...",
		Short:             "List durable subscriptions with their selectors; by default those of public/default",
		Example:           "  filterd sub list orders\n  filterd sub list shop/live",
		Args:              arguments(0, math.MaxInt),
		ValidArgsFunction: completeTopics,
		RunE: func(command *cobra.Command, args []string) error {
			return onCluster(command, func(ctx context.Context, cluster *operator.Cluster) (operator.Subscriptions, error) {
				return cluster.Subscriptions(ctx, args)
			}, operator.Subscriptions.AreAlike)
		},
	}
}
