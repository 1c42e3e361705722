package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
	"github.com/pulsar-filter/pulsar-filter/internal/model"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func checkCommand() *cobra.Command {
	var c checkOptions
	command := &cobra.Command{
		Use:   "check SELECTOR",
		Short: "Compile a selector",
		Long: `Compile a selector. It exits 0, or 2 with the fault and a hint. @FILE reads the selector from a file.

It warns, and still exits 0, if the selector can never be true, or has a word that seems to lack its quotes.
With --all it warns too where Starlight for JMS cannot parse it, or could answer differently.

With --schema it exits 2 for what filterd sub create would refuse on a topic with that schema: a name
that the schema lacks while it has a near one, a comparison that the declared types leave undecided,
a value that they rule out, an unquoted word, and a selector that can never be true.

With --models it trains the models that the selector names. It warns of one that is missing, and
exits 2 if one is bad or does not fit its call.`,
		Example: `  filterd check "region = 'eu' AND total > 100"` + "\n  filterd check --schema order.avsc @billing.sql",
		Args:    arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			switch {
			case command.Flags().Changed("schema") && c.schemaFile == "": // as from an unset shell variable
				return errors.New("--schema is empty")
			case c.schemaFile == "-" && args[0] == "@-":
				return errors.New("standard input cannot hold both the selector and the schema")
			}
			source, name, err := readSelector(args[0], command.InOrStdin())
			if err != nil {
				return err
			}
			return c.run(command, source, name)
		},
	}
	c.models.add(command)
	addDialectFlag(command, &c.dialect)
	c.plainNames = optionalPlainNames(command)
	addAllFlag(command, &c.all)
	command.Flags().StringVar(&c.schemaFile, "schema", "", "a `FILE` with the topic's schema, as the admin API gives or takes it, or an .avsc")
	command.Flags().BoolVar(&c.asJSON, "json", false, "print the fault, or the warnings, as JSON")
	return command
}

type checkOptions struct {
	dialect     selector.Dialect
	plainNames  func() *string
	schemaFile  string
	models      modelFlags
	all, asJSON bool
}

type checkReport struct {
	Valid      bool               `json:"valid"`
	Error      *selector.Error    `json:"error,omitempty"`
	Mistakes   []operator.Mistake `json:"mistakes,omitempty"`
	Warnings   []selector.Warning `json:"warnings"`
	ModelFault string             `json:"modelFault,omitempty"` // why a model cannot be used; if it is only missing, the selector is valid
}

func (c checkOptions) run(command *cobra.Command, source, name string) (err error) {
	var evidence operator.Evidence
	if c.schemaFile != "" {
		if evidence.Schema, err = readSchema(c.schemaFile, command.InOrStdin()); err != nil {
			return err
		}
		if evidence.Schema == nil || subscription.DeclarationOf(evidence.Schema, "\x00").MayExist {
			fmt.Fprintf(command.ErrOrStderr(), "%s: warning: the schema declares no fields, so no name is checked\n", escaped(c.schemaFile))
		}
	}
	_, err = c.dialect.Compile(source)
	report := checkReport{Warnings: []selector.Warning{}}
	if fault, ok := errors.AsType[*selector.Error](err); ok {
		report.Error, err = fault, fileFault{name, fault}
	} else {
		err = c.examine(command, selectorProperties(source, c.plainNames()), evidence, &report)
	}
	if report.Valid = err == nil; c.asJSON {
		return errors.Join(err, writeJSONLine(command.OutOrStdout(), report))
	}
	if c.dialect == selector.Starlight && !c.all { // where Starlight sets the rules
		report.Warnings = slices.DeleteFunc(report.Warnings, func(w selector.Warning) bool { return w.Kind > selector.Slip })
	}
	printWarnings(command.ErrOrStderr(), name, report.Mistakes, report.Warnings, c.schemaFile != "")
	if err == nil && report.ModelFault != "" {
		fmt.Fprintf(command.ErrOrStderr(), "%s: warning: %s; messages that need it wait for it\n", escaped(name), escaped(report.ModelFault))
	}
	return err
}

// examine adds the mistakes, the warnings, and what is wrong with the models.
func (c checkOptions) examine(command *cobra.Command, properties map[string]string, evidence operator.Evidence, report *checkReport) error {
	scope, fault := c.models.scope(subscription.Policy{Dialect: c.dialect})
	if fault == nil && scope.Policy.Models != nil {
		defer scope.Policy.Models.Close()
		filter, err := newFilter(properties, "", scope)
		if err != nil {
			return err
		}
		fault = filter.AwaitModels(command.Context())
	}
	if fault != nil {
		report.ModelFault = fault.Error()
	}
	vetting, err := operator.Vet(operator.Candidate{Scope: scope, Properties: properties, All: c.all}, evidence)
	if err != nil {
		return err
	}
	if c.schemaFile != "" {
		vetting.RefuseNeverTrue()
	}
	switch report.Mistakes, report.Warnings = vetting.Mistakes, vetting.Warnings; {
	case fault != nil && !errors.Is(fault, model.ErrMissing):
		return fault
	case c.schemaFile != "" && vetting.Refuses():
		return exitError{status: exitBadInput}
	}
	return nil
}
