package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/app/jsonline"
	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

func grepCommand() *cobra.Command {
	var o operator.GrepOptions
	var models modelFlags
	command := &cobra.Command{
		Use:   "grep TOPIC SELECTOR",
		Short: "Find a topic's stored messages that a selector selects",
		Long: `Print the stored messages that a selector selects, oldest first, as JSON Lines that filterd eval reads.
Avro and Protobuf payloads are printed as JSON. The broker filters, so only the matches travel. Expired messages
are found too. Nothing is acknowledged, and no subscription is changed.

A TIME is one such as 2026-12-25T15:03:00Z or 2026-12-25, in UTC unless it says otherwise; or an age, such as 90m or 3d.
It exits 0 if it has printed a message, and 1 if it has found none or could not read all.`,
		Example:           `  filterd grep orders "orderId = 123" --since 3d` + "\n" + `  filterd grep orders "total > 5000" --since 0s --follow`,
		Args:              arguments(2, 2),
		ValidArgsFunction: completeFirstTopic,
	}
	flags := command.Flags()
	flags.Func("since", "find only messages that were published from this `TIME` on", readTime(&o.Since, 0))
	flags.Func("until", "find only messages that were published up to this `TIME`", readTime(&o.Until, 24*time.Hour-time.Millisecond))
	flags.BoolVarP(&o.Follow, "follow", "f", false, "go on with new messages, until it is interrupted")
	flags.Int64Var(&o.Limit, "limit", 0, "stop after `N` messages")
	flags.BoolVar(&o.Undecided, "undecided", false, "also print the messages that cannot be decided, each with the reason")
	models.addDirectory(command)
	dialect, plainNames := optionalDialect(command, "judge in this `DIALECT`, not the broker's"), optionalPlainNames(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		switch {
		case flags.Changed("limit") && o.Limit < 1:
			return errors.New("--limit must be at least 1")
		case o.Follow && !o.Until.IsZero():
			return errors.New("give --follow or --until, not both")
		case !o.Until.IsZero() && o.Until.Before(o.Since):
			return errors.New("--until is before --since")
		}
		o.Topic, o.Dialect, o.PlainNames = args[0], dialect(), plainNames()
		source, name, err := readSelector(args[1], command.InOrStdin())
		if o.Selector = source; err == nil {
			err = inFile(name, compileEarly(source, o.Dialect))
		}
		if err != nil {
			return err
		}
		opened, err := models.open(nil)
		if err != nil {
			return err
		}
		defer opened.Close()
		return withCluster(command, func(ctx context.Context, cluster *operator.Cluster) error {
			cluster.Models = opened
			return inFile(name, grep(ctx, command, cluster, o))
		})
	}
	return addClusterFlags(command)
}

func grep(ctx context.Context, command *cobra.Command, cluster *operator.Cluster, o operator.GrepOptions) error {
	meter := newMeter(command.ErrOrStderr())
	o.Progress = meter.show
	o.Print = func(line jsonline.Line) error {
		meter.clear()
		return writeJSONLine(command.OutOrStdout(), line)
	}
	found, err := cluster.Grep(ctx, o)
	if meter.end(); found.Undecided > 0 && !o.Undecided {
		warn(command, []string{fmt.Sprintf("%d more cannot be decided, and --undecided prints them; of the first: %s", found.Undecided, found.Doubt)})
	}
	switch {
	case ctx.Err() != nil && !o.Follow:
		return errors.New("it was interrupted, and has not read all")
	case ctx.Err() == nil && err != nil:
		return err
	case found.Printed == 0:
		fmt.Fprintln(command.ErrOrStderr(), "No message was found. filterd try shows the names and values that the messages have.")
		return exitError{status: exitFailure}
	}
	return nil
}

var age = regexp.MustCompile(`^(?:(\d{1,5})d)?(.*)$`)

// readTime takes a date alone for that time of its day.
func readTime(into *time.Time, timeOfDay time.Duration) func(string) error {
	return func(text string) error {
		if millis, isTime := value.Millis(text); isTime {
			if *into = time.UnixMilli(int64(millis)); !strings.Contains(text, ":") {
				*into = into.Add(timeOfDay)
			}
			return nil
		}
		parts := append(age.FindStringSubmatch(text), "", "", "")
		days, _ := strconv.Atoi(parts[1])
		rest, err := time.ParseDuration(cmp.Or(parts[2], "0"))
		if err != nil || rest < 0 || parts[0] == "" {
			return errors.New("write a time such as 2026-12-25T15:03:00Z, or an age such as 90m or 3d")
		}
		*into = time.Now().UTC().AddDate(0, 0, -days).Add(-rest)
		return nil
	}
}
