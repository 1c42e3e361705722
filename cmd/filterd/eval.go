package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/app/explain"
	"github.com/pulsar-filter/pulsar-filter/internal/app/jsonline"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func evalCommand() *cobra.Command {
	var g evaluator
	var models modelFlags
	var plainNames func() *string
	policy := subscription.Policy{IgnoreTTL: true}
	command := &cobra.Command{
		Use:   "eval SELECTOR [FILE...]",
		Short: "Print the messages that a selector selects",
		Long: `Read messages as JSON Lines, from the files or from standard input, and print those selected.
A line is {"properties": {...}, "key": "...", "payload": ...}, all optional. A JSON number or
boolean is a typed property. A payload that is an object counts as having a JSON schema; one that
is a string is the payload's text, for EXTENSION. @FILE reads the selector from a file.

With --explain it prints, for every line, each clause with its value and the reason. With --models
it first waits for the models that the selector names to train.

It exits 0 if a line was selected, 1 if none was, and 2 if the selector, a file or a line is bad.`,
		Example: `  echo '{"properties": {"total": 250}}' | filterd eval "total > 100"`,
		Args:    arguments(1, math.MaxInt),
		RunE: func(command *cobra.Command, args []string) error {
			if args[0] == "@-" && (len(args) == 1 || slices.Contains(args[1:], "-")) {
				return errors.New("standard input cannot hold both the selector and the messages: name a FILE")
			}
			source, name, err := readSelector(args[0], command.InOrStdin())
			if err != nil {
				return err
			}
			var done func()
			g.filter, done, err = models.filter(command, selectorProperties(source, plainNames()), name, policy)
			defer done()
			if err != nil {
				return err
			}
			g.out, g.diagnostics = bufio.NewWriter(command.OutOrStdout()), command.ErrOrStderr()
			return g.run(args[1:], command.InOrStdin())
		},
	}
	models.add(command)
	addDialectFlag(command, &policy.Dialect)
	plainNames = optionalPlainNames(command)
	command.Flags().BoolVar(&g.explains, "explain", false, "say why each line is selected or not")
	command.Flags().BoolVar(&g.asJSON, "json", false, "print a JSON object for every line, selected or not")
	return command
}

type evaluator struct {
	filter           *subscription.Filter
	explains, asJSON bool
	out              *bufio.Writer // it keeps the first error for Flush
	diagnostics      io.Writer
	selected, failed bool
}

// evaluation is what became of one line.
type evaluation struct {
	File      string `json:"file"`
	Line      int    `json:"line"`
	Selected  bool   `json:"selected"`
	Undecided string `json:"undecided,omitempty"` // the reason
	*selector.Explanation
}

// run goes on past a bad line or file, as grep does.
func (g *evaluator) run(paths []string, stdin io.Reader) error {
	if len(paths) == 0 {
		paths = []string{"-"}
	}
	for _, path := range paths {
		if err := g.file(path, stdin); err != nil {
			g.failed = true
			fmt.Fprintln(g.diagnostics, "filterd:", escaped(err.Error()))
		}
	}
	switch err := g.out.Flush(); {
	case err != nil:
		return err
	case g.failed:
		return exitError{status: exitBadInput}
	case !g.selected:
		return exitError{status: exitFailure}
	}
	return nil
}

func (g *evaluator) file(path string, stdin io.Reader) error {
	file, name, err := openInput(path, stdin)
	if err != nil {
		return err
	}
	defer file.Close()
	name = escaped(name)
	lines := bufio.NewReaderSize(flushBeforeRead{decoded(file), g.out}, 64<<10)
	var line []byte
	for number := 1; ; number++ {
		switch line, err = readLine(lines, line); {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errLongLine):
			return fmt.Errorf("%s:%d: %w", name, number, err)
		case err != nil:
			return err
		}
		g.line(line, name, number)
	}
}

func (g *evaluator) line(line []byte, name string, number int) {
	line = bytes.TrimPrefix(line, []byte("\uFEFF")) // files joined by cat keep theirs
	if len(bytes.TrimSpace(line)) == 0 {
		return
	}
	message, err := jsonline.Parse(line)
	if err != nil {
		g.failed = true
		fmt.Fprintf(g.diagnostics, "%s:%d: %v\n", name, number, err)
		return
	}
	e := evaluation{File: name, Line: number}
	now := time.Now().UnixMilli()
	if answer, decision := g.filter.Message(message, now); decision.Undecided.Has(0) {
		e.Undecided = answer.Doubts[0].Reason
	} else if decision.Deliver.Has(0) {
		e.Selected, g.selected = true, true
	}
	if g.explains {
		e.Explanation = g.filter.ExplainMessage(message, now).Subscription
	}
	g.print(e, line)
}

func (g *evaluator) print(e evaluation, line []byte) {
	verdict := "not selected"
	if e.Selected {
		verdict = "selected"
	} else if e.Undecided != "" {
		verdict = "undecided: " + e.Undecided
	}
	switch {
	case g.asJSON:
		_ = writeJSONLine(g.out, e)
	case g.explains:
		fmt.Fprintf(g.out, "%s:%d: %s\n", e.File, e.Line, verdict)
		if e.Explanation != nil {
			explain.Clauses(g.out, e.Clauses)
		}
	case e.Selected:
		fmt.Fprintf(g.out, "%s\n", line)
	case e.Undecided != "":
		fmt.Fprintf(g.diagnostics, "%s:%d: %s\n", e.File, e.Line, verdict)
	}
}

// writeJSONLine leaves the < and > of selectors as they are.
func writeJSONLine(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// flushBeforeRead shows results before waiting on a pipe, without a write for each line.
type flushBeforeRead struct {
	io.Reader
	out *bufio.Writer
}

func (f flushBeforeRead) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.Reader.Read(p)
}
