package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/pulsar-filter/pulsar-filter/internal/jsonline"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

func evalCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "eval SELECTOR [FILE...]",
		Short: "Print the messages that a selector selects",
		Long: `Read messages as JSON Lines, from the files or from standard input, and print those selected.
A line is {"properties": {...}, "key": "...", "payload": ...}, all optional. A JSON number or
boolean is a typed property. @FILE reads the selector from a file.

It exits 0 if a line was selected, 1 if none was, and 2 if the selector, a file or a line is bad.`,
		Example: `  echo '{"properties": {"total": 250}}' | filterd eval "total > 100"`,
		Args:    arguments(1, math.MaxInt),
		RunE: func(command *cobra.Command, args []string) error {
			filter, err := newFilter(args[0], command.InOrStdin(), subscription.Policy{IgnoreTTL: true})
			if err != nil {
				return err
			}
			g := grep{filter: filter, out: bufio.NewWriter(command.OutOrStdout()), diagnostics: command.ErrOrStderr()}
			return g.run(args[1:], command.InOrStdin())
		},
	}
}

type grep struct {
	filter           *subscription.Filter
	out              *bufio.Writer
	diagnostics      io.Writer
	selected, failed bool
}

// run goes on past a bad line or file, as grep does.
func (g *grep) run(paths []string, stdin io.Reader) error {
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

func (g *grep) file(path string, stdin io.Reader) error {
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

func (g *grep) line(line []byte, name string, number int) {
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
	switch answer, decision := g.filter.Message(message, 0); {
	case decision.Undecided.Has(0):
		fmt.Fprintf(g.diagnostics, "%s:%d: undecided: %s\n", name, number, answer.Doubts[0].Reason)
	case decision.Deliver.Has(0):
		g.selected = true
		fmt.Fprintf(g.out, "%s\n", line)
	}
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
