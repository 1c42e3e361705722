package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
	"github.com/pulsar-filter/pulsar-filter/internal/model"
	"github.com/pulsar-filter/pulsar-filter/internal/model/learn"
)

func modelCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "model",
		Aliases: []string{"models"},
		Short:   "List and describe models, and make training data",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(modelListCommand(), modelDescribeCommand(), modelSampleCommand())
	return command
}

// onDirectory completes a command that reports on a model directory. It exits 1 unless the report is good.
func onDirectory(command *cobra.Command, tenantUsage string, work func(dir, tenant string, args []string) (report operator.Report, isGood bool, err error)) *cobra.Command {
	dir := command.Flags().String("models", ".", "the model directory, `DIR`")
	_ = command.MarkFlagDirname("models") // the flag is there
	tenant := command.Flags().String("tenant", "", tenantUsage)
	command.Flags().Bool("json", false, "write the result as JSON")
	command.RunE = func(command *cobra.Command, args []string) error {
		report, isGood, err := work(*dir, *tenant, args)
		if err != nil {
			return err
		}
		if err := writeReport(command, report); err != nil || !isGood {
			return exitError{exitFailure, err}
		}
		return nil
	}
	return command
}

func modelListCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "Show what a model directory holds, and what is wrong with it",
		Long:    "Read every file of a model directory, the tenants' too, and train nothing. It exits 1 if any has a fault.",
		Example: "  filterd model list --models /etc/filterd/models",
		Args:    arguments(0, 0),
	}
	return onDirectory(command, "show only the common models, and those of the tenant with this `NAME`", func(dir, tenant string, _ []string) (operator.Report, bool, error) {
		items, err := model.List(command.Context(), dir)
		list := operator.ModelList{Models: []model.Item{}}
		for _, item := range items {
			if tenant == "" || item.Tenant == "" || item.Tenant == tenant {
				list.Models = append(list.Models, item)
			}
		}
		return list, len(list.Faults()) == 0, err
	})
}

func modelDescribeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "describe MODEL [FUNCTION]",
		Short: "Show a model's features, classes and quality on held-out rows",
		Long: `Train a model as a broker would, and show its features and the numbers of its classes. Its quality is
that of a second model, on the rows that were kept from it. With no function, every one is tried.

It exits 1 if no function gives a model.`,
		Example: "  filterd model describe --models models pumps.arff\n  filterd model describe --models models pumps.arff random_forest",
		Args:    arguments(1, 2),
	}
	functions := append(learn.Functions(), model.TensorFlow)
	command.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 1 {
			return functions, cobra.ShellCompDirectiveNoFileComp
		}
		return nil, cobra.ShellCompDirectiveDefault
	}
	return onDirectory(command, "look for the model as on a topic of the tenant with this `NAME`", func(dir, tenant string, args []string) (operator.Report, bool, error) {
		function := strings.ToLower(strings.Join(args[1:], ""))
		if function != "" && !slices.Contains(functions, function) {
			return nil, false, fmt.Errorf("there is no function %.40q; there are %s", args[1], strings.Join(functions, ", "))
		}
		summary, err := model.Describe(command.Context(), dir, tenant, args[0], function)
		if err != nil {
			if errors.Is(err, model.ErrMissing) && !command.Flags().Changed("models") {
				err = errors.Join(err, errors.New("hint: names are relative to --models, which is the current directory"))
			}
			return nil, false, err
		}
		return operator.ModelSummary{Summary: summary}, slices.ContainsFunc(summary.Functions, func(fit model.Fit) bool { return fit.Fault == "" }), nil
	})
}
