package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func addAllFlag(command *cobra.Command, all *bool) {
	command.Flags().BoolVar(all, "all", false, "show every way in which Starlight could answer differently, even where it is not in play")
}

// printWarnings names the selector's file. It calls the mistakes errors only if they made the command fail.
func printWarnings(diagnostics io.Writer, name string, mistakes []operator.Mistake, warnings []selector.Warning, failed bool) {
	show := func(grade string, e selector.Error) {
		if fmt.Fprintf(diagnostics, "%s:%d:%d: %s: %s\n", escaped(name), e.Line, e.Column, grade, escaped(e.Message)); grade == "note" {
			return
		}
		for line := range strings.SplitSeq(e.Report(), "\n") { // a hint may quote a producer's names
			fmt.Fprintln(diagnostics, escaped(line))
		}
	}
	for _, mistake := range mistakes {
		if failed && mistake.Refuses {
			show("error", mistake.Error)
		} else {
			show("warning", mistake.Error)
		}
	}
	for _, w := range warnings {
		if w.Kind <= selector.Differs {
			show("warning", w.Error)
		} else {
			show("note", w.Error)
		}
	}
}

func warn(command *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(command.ErrOrStderr(), "warning:", escaped(warning))
	}
}
