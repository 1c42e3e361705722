package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/selector"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

func checkCommand() *cobra.Command {
	var c checkOptions
	command := &cobra.Command{
		Use:   "check SELECTOR",
		Short: "Compile a selector",
		Long: `Compile a selector. It exits 0, or 2 with the fault and a hint. @FILE reads the selector from a file.

It warns, and still exits 0, if the selector can never be true, if Starlight for JMS cannot parse
it, or if Starlight's engine could answer differently.

With --models it trains the models that the selector names. It warns of one that is missing, and
exits 2 if one is bad or does not fit its call.`,
		Example: `  filterd check "region = 'eu' AND total > 100"`,
		Args:    arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			source, name, err := readSelector(args[0], command.InOrStdin())
			if err != nil {
				return err
			}
			return c.run(command, source, name)
		},
	}
	c.models.add(command)
	addDialectFlag(command, &c.dialect)
	command.Flags().BoolVar(&c.all, "all", false, "show every way in which the dialects could differ")
	command.Flags().BoolVar(&c.asJSON, "json", false, "print the fault, or all the warnings, as JSON")
	return command
}

type checkOptions struct {
	dialect     selector.Dialect
	models      modelFlags
	all, asJSON bool
}

type checkReport struct {
	Valid      bool               `json:"valid"`
	Error      *selector.Error    `json:"error,omitempty"`
	Warnings   []selector.Warning `json:"warnings"`
	ModelFault string             `json:"modelFault,omitempty"` // why a model cannot be used; if it is only missing, the selector is valid
}

func (c checkOptions) run(command *cobra.Command, source, name string) error {
	s, err := c.dialect.Compile(source)
	report := checkReport{Valid: err == nil, Warnings: []selector.Warning{}}
	if fault, ok := errors.AsType[*selector.Error](err); ok {
		report.Error, err = fault, fileFault{name, fault}
	} else {
		err = c.examine(command, s, source, name, &report)
	}
	if c.asJSON {
		return errors.Join(err, writeJSONLine(command.OutOrStdout(), report))
	}
	printWarnings(command.ErrOrStderr(), name, slices.DeleteFunc(report.Warnings, c.hides))
	if err == nil && report.ModelFault != "" {
		fmt.Fprintf(command.ErrOrStderr(), "%s: warning: %s; messages that need it wait for it\n", escaped(name), escaped(report.ModelFault))
	}
	return err
}

// examine adds the warnings, and what is wrong with the models.
func (c checkOptions) examine(command *cobra.Command, s *selector.Selector, source, name string, report *checkReport) error {
	if c.models == (modelFlags{}) {
		report.Warnings = append(report.Warnings, subscription.Warnings(s)...)
		return nil
	}
	filter, done, err := c.models.filter(command, source, name, subscription.Policy{Dialect: c.dialect})
	defer done()
	if err != nil {
		report.Valid, report.ModelFault = false, err.Error()
		report.Warnings = append(report.Warnings, subscription.Warnings(s)...)
		return err
	}
	if missing := filter.AwaitModels(command.Context()); missing != nil {
		report.ModelFault = missing.Error()
	}
	report.Warnings = append(report.Warnings, filter.Warnings()...)
	return nil
}

func printWarnings(diagnostics io.Writer, name string, warnings []selector.Warning) {
	for _, w := range warnings {
		if w.Kind <= selector.Differs {
			fmt.Fprintf(diagnostics, "%s:%d:%d: warning: %s\n%s\n", escaped(name), w.Line, w.Column, escaped(w.Message), w.Report())
		} else {
			fmt.Fprintf(diagnostics, "%s:%d:%d: note: %s\n", escaped(name), w.Line, w.Column, escaped(w.Message))
		}
	}
}

// hides keeps quiet about what holds for nearly every selector, and about Starlight where it sets the rules.
func (c checkOptions) hides(w selector.Warning) bool {
	return !c.all && (w.Kind > selector.DiffersIfMistyped || c.dialect == selector.Starlight && w.Kind != selector.NeverTrue)
}
