package main

import (
	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/subscription"
)

func checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check SELECTOR",
		Short: "Compile a selector",
		Long: `Compile a selector. It exits 0 in silence, or 2 with the fault and a hint.
@FILE reads the selector from a file.`,
		Example: `  filterd check "region = 'eu' AND total > 100"`,
		Args:    arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			_, err := newFilter(args[0], command.InOrStdin(), subscription.Policy{})
			return err
		},
	}
}
