package main

import (
	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// dialectValue is a dialect as the value of a flag.
type dialectValue struct{ *selector.Dialect }

func (d dialectValue) Set(name string) error { return d.UnmarshalText([]byte(name)) }
func (dialectValue) Type() string            { return "DIALECT" }

// addDialectFlag gives a command --dialect, with its completions.
func addDialectFlag(command *cobra.Command, dialect *selector.Dialect) {
	command.Flags().Var(dialectValue{dialect}, "dialect", "how to read selectors: default or starlight")
	command.Flags().Lookup("dialect").DefValue = "" // or the help says "default default"
	names := []string{selector.Default.String(), selector.Starlight.String()}
	// It fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("dialect", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
}
