package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func modelSampleCommand() *cobra.Command {
	var options operator.TrainingSampleOptions
	var output, source string
	var asCSV bool
	var models modelFlags
	command := &cobra.Command{
		Use:   "sample TOPIC FEATURE...",
		Short: "Write training data from a topic's stored messages, and acknowledge none",
		Long: `Write a row for each of a topic's newest messages, as ARFF or CSV. No subscription is changed.

A feature is a property, a payload field or any expression of a selector. "EXPRESSION AS NAME" names its
column. Put the label last. A file is replaced in one step, so it may be in a model directory that is in use.`,
		Example: "  filterd model sample pumps temp engine.vib -o models/pumps.arff\n" +
			`  filterd model sample pumps temp vib "fault IS NOT NULL AS failed" --selector "site = 'a'" --csv`,
		Args:              arguments(2, 1001),
		ValidArgsFunction: completeFirstTopic,
	}
	flags := command.Flags()
	flags.StringVarP(&output, "output", "o", "", "write to this `FILE`, whose name ends in .arff or .csv, and not to standard output")
	flags.BoolVar(&asCSV, "csv", false, "write CSV to standard output, and not ARFF")
	flags.StringVar(&source, "selector", "", "take only the messages that this `SELECTOR` selects")
	flags.Int64Var(&options.Entries, "entries", defaultEntries, "read only the newest `N` entries, of which a batch is one; 0 reads all")
	models.addDirectory(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if options.Entries < 0 {
			return errors.New("--entries cannot be negative")
		}
		format, err := sampleFormat(output, asCSV)
		if err == nil {
			options.Features, err = compileFeatures(args[1:])
		}
		if err == nil && flags.Changed("selector") {
			options.Selector, err = compileCondition(command, source)
		}
		if err != nil {
			return err
		}
		opened, err := models.open(nil)
		if err != nil {
			return err
		}
		defer opened.Close()
		meter, stdout := newMeter(command.ErrOrStderr()), command.OutOrStdout()
		options.Topic, options.Progress = args[0], meter.show
		if output == "" { // the data takes standard output, so the report stands aside
			command.SetOut(command.ErrOrStderr())
		}
		return onCluster(command, func(ctx context.Context, cluster *operator.Cluster) (*operator.TrainingSample, error) {
			cluster.Models = opened
			sample, err := cluster.TrainingSample(ctx, options)
			if meter.clear(); err != nil {
				return nil, err
			}
			if output == "" {
				return sample, sample.Table.Write(stdout, format, sample.Topic)
			}
			return sample, saveSample(output, format, sample)
		}, nil)
	}
	return addClusterFlags(command)
}

// sampleFormat also finds out, before a long read, whether the file has a place.
func sampleFormat(output string, asCSV bool) (dataset.Format, error) {
	format, isKnown := dataset.FormatOf(output)
	switch {
	case output == "" && asCSV:
		return dataset.CSV, nil
	case output == "":
		return dataset.ARFF, nil
	case !isKnown || asCSV && format != dataset.CSV:
		return "", errors.New("the name after --output tells the format, so it ends in .arff, or in .csv for CSV")
	}
	_, err := os.Stat(filepath.Dir(output))
	return format, err
}

var namedFeature = regexp.MustCompile(`(?is)^(.+)\s+AS\s+([^\s']+)\s*$`)

func compileFeatures(args []string) (features []operator.Feature, err error) {
	for _, source := range args {
		name := strings.TrimSpace(source)
		if parts := namedFeature.FindStringSubmatch(source); parts != nil {
			source, name = parts[1], parts[2]
		}
		if strings.HasPrefix(name, "`") && strings.HasSuffix(name, "`") && strings.Count(name, "`") == 2 {
			name = strings.Trim(name, "`")
		}
		value, err := selector.Default.CompileExpression(source)
		if err != nil {
			return nil, inFile("feature", err)
		}
		if name == "" || slices.ContainsFunc(features, func(f operator.Feature) bool { return f.Name == name }) {
			return nil, fmt.Errorf("each feature needs a name of its own, unlike %.40q", name)
		}
		features = append(features, operator.Feature{Name: name, Value: value})
	}
	return features, nil
}

func compileCondition(command *cobra.Command, argument string) (*selector.Expression, error) {
	return withSelector(command, []string{argument}, func(source *string) (*selector.Expression, error) {
		if _, err := selector.Compile(*source); err != nil {
			return nil, err
		}
		return selector.Default.CompileExpression(*source)
	})
}

// saveSample renames a hidden draft into place, so that no daemon sees half a file.
func saveSample(name string, format dataset.Format, sample *operator.TrainingSample) error {
	draft, err := os.OpenFile(filepath.Join(filepath.Dir(name), ".sample-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(sample.Table.Write(draft, format, sample.Topic), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), name)
}
