package main

import (
	"encoding/json"
	"time"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func inspectCommand() *cobra.Command {
	var source, schemaFile string
	var models modelFlags
	var plainNames func() *string
	var dialect selector.Dialect
	command := &cobra.Command{
		Use:   "inspect [--selector S] [--schema FILE] FILE",
		Short: "Judge one stored entry",
		Long: `Open one stored entry, judge it as a subscription with the selector would, and print
the verdict as JSON. With no selector, TTL alone applies. It exits 0 for any verdict.

If the entry was written with a schema, its fields are undecided unless --schema gives that.
For an entry that names no version, --schema gives the topic's schema.`,
		Example: `  filterd inspect --selector "qty > 100" batch/testdata/go-batch-lz4.bin`,
		Args:    arguments(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			// As on a broker that sets nothing else, so the starlight dialect leaves TTL alone.
			policy, err := subscription.ReadPolicy(map[string]string{"filterdDialect": dialect.String()})
			if err != nil {
				return err
			}
			text, name, err := readSelector(source, command.InOrStdin())
			if err != nil {
				return err
			}
			filter, done, err := models.filter(command, selectorProperties(text, plainNames()), name, policy)
			defer done()
			if err != nil {
				return err
			}
			file, name, err := openInput(args[0], command.InOrStdin())
			if err != nil {
				return err
			}
			defer file.Close()
			data, err := readAll(file, name, maxEntrySize)
			if err != nil {
				return err
			}
			entry := subscription.Entry{Data: data}
			if schemaFile != "" {
				schema, err := readSchema(schemaFile, command.InOrStdin())
				if err != nil {
					return err
				}
				entry.Schemas, entry.AssumeSchema = oneSchema{schema}, true
			}
			answer, decision := filter.Entry(entry, time.Now().UnixMilli(), nil)
			return json.NewEncoder(command.OutOrStdout()).Encode(newInspection(answer, decision))
		},
	}
	command.Flags().StringVar(&source, "selector", "", "the subscription's selector, or @FILE")
	command.Flags().StringVar(&schemaFile, "schema", "", "a `FILE` with the entry's schema, as the admin API gives or takes it, or an .avsc")
	models.add(command)
	addDialectFlag(command, &dialect)
	plainNames = optionalPlainNames(command)
	command.Flags().Bool("json", true, "print JSON, which is the only form")
	return command
}

type inspection struct {
	Verdict    string            `json:"verdict"`
	Messages   int               `json:"messages"`
	Selected   []int             `json:"selected"`
	Undecided  []undecidedMember `json:"undecided,omitempty"`
	Unreadable string            `json:"unreadable,omitempty"`
}

type undecidedMember struct {
	Index  int    `json:"index"`
	Reason string `json:"reason"`
}

func newInspection(answer *subscription.Answer, decision *subscription.Decision) inspection {
	result := inspection{
		Verdict:  decision.Verdict.String(),
		Messages: answer.Size - len(answer.Absent.Indexes()),
		Selected: []int{},
	}
	if answer.Unreadable != nil {
		result.Unreadable = answer.Unreadable.Error()
	}
	if answer.LaterChunk {
		result.Undecided = []undecidedMember{{0, "the first chunk decides for the whole message"}}
	}
	for _, index := range decision.Deliver.Indexes() {
		if !decision.Undecided.Has(index) {
			result.Selected = append(result.Selected, index)
		}
	}
	for _, doubt := range answer.Doubts {
		if decision.Undecided.Has(doubt.Index) {
			result.Undecided = append(result.Undecided, undecidedMember(doubt))
		}
	}
	return result
}
