// Command filterd filters Apache Pulsar messages by JMS selectors. It runs the
// daemon that the broker plugin asks, tries selectors, and manages those of a cluster.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

const (
	exitFailure  = 1 // eval selected nothing, a check found a fault, or the daemon or the cluster could not go on
	exitBadInput = 2
)

// maxQuoted bounds how much of a bad argument an error repeats.
const maxQuoted = 60

// exitError ends the program with a status other than exitBadInput, or with nothing more to say.
type exitError struct {
	status int
	cause  error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

func main() {
	os.Exit(run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "filterd",
		Short:         "Server-side message filtering for Apache Pulsar",
		Version:       currentVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if len(args) > 0 && len(args[0]) > maxQuoted && args[0][0] != '-' {
		args = append([]string{strings.ToValidUTF8(args[0][:maxQuoted], "")}, args[1:]...) // no command is that long
	}
	root.AddCommand(serveCommand(), checkCommand(), evalCommand(), inspectCommand())
	root.AddCommand(applyCommand(), exportCommand(), statusCommand(), grepCommand())
	root.AddCommand(subCommand(), tryCommand(), whyCommand(), auditCommand(), doctorCommand())
	root.AddCommand(modelCommand(), routeCommand())
	allowClusterFlagsFirst(root)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	refuseUnknownTopics(root)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
			return errors.New(escaped(fmt.Sprintf("invalid argument %.60q for \"--%s\" flag: %.200v", bad.GetValue(), bad.GetFlag().Name, bad.Unwrap())))
		}
		return fmt.Errorf("%s\nSee %s --help. Put -- before a selector that starts with a minus sign",
			escaped(fmt.Sprintf("%.100v", err)), command.CommandPath())
	})
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	status := exitBadInput
	if exit, ok := errors.AsType[exitError](err); ok {
		status, err = exit.status, exit.cause
	}
	if fault, ok := errors.AsType[*selector.Error](err); ok {
		fmt.Fprintf(stderr, "%s\n%s\n", escaped(access.Redact(err.Error())), access.Redact(fault.Report()))
	} else if err != nil {
		fmt.Fprint(stderr, "filterd: ")
		for line := range strings.SplitSeq(access.Redact(err.Error()), "\n") {
			fmt.Fprintln(stderr, escaped(line))
		}
	}
	return status
}

// refuseUnknownTopics makes "help bogus" and "completion bogus" errors, for which cobra would print help and succeed.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "completion": // its arguments are checked only if it can run
			command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
		case "help":
			command.Args = func(_ *cobra.Command, args []string) error {
				found, rest, err := root.Find(args)
				if err != nil {
					return err
				}
				return cobra.NoArgs(found, rest)
			}
		}
	}
}

// escaped spells out what a terminal would obey or hide. Libraries repeat arguments in their errors as they came.
func escaped(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		character := text[:size]
		if r == utf8.RuneError || !strconv.IsPrint(r) {
			character = strings.Trim(strconv.Quote(character), `"`)
		}
		out.WriteString(character)
		text = text[size:]
	}
	return out.String()
}

// arguments checks the count of arguments, and shows the usage line if it is wrong.
func arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing\nusage: %s", command.UseLine())
		case len(args) > most:
			return fmt.Errorf("unexpected argument %.40q\nusage: %s\nfor example:\n%s", args[most], command.UseLine(), command.Example)
		}
		return nil
	}
}
