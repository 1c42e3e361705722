package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// These bound what is read into memory whole. Pulsar's default limit on a message is 5 MiB.
const (
	maxEntrySize = 256 << 20
	maxLineSize  = 64 << 20
)

var errLongLine = fmt.Errorf("the line is longer than %d MiB", maxLineSize>>20)

// decoded drops a byte order mark, and turns the UTF-16 that Windows tools write into UTF-8.
func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

func readAll(r io.Reader, name string, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, limit>>20)
	}
	return data, err
}

// readLine reads a line into buffer, without its ending, and gives io.EOF when none is
// left. A bufio.Scanner would search a long line again after every read.
func readLine(r *bufio.Reader, buffer []byte) ([]byte, error) {
	for line := buffer[:0]; ; {
		part, more, err := r.ReadLine()
		switch {
		case errors.Is(err, io.EOF) && len(line) > 0:
			return line, nil
		case err != nil:
			return nil, err
		case len(line)+len(part) > maxLineSize:
			return nil, errLongLine
		case len(line)+len(part) > cap(line): // append would grow by quarters, and leave five times the garbage
			line = append(make([]byte, 0, min(2*(len(line)+len(part)), maxLineSize)), line...)
		}
		if line = append(line, part...); !more {
			return line, nil
		}
	}
}

// openInput opens a file, or standard input for "-", and returns its name for messages.
func openInput(path string, stdin io.Reader) (io.ReadCloser, string, error) {
	if path == "-" {
		return io.NopCloser(stdin), "(standard input)", nil
	}
	file, err := os.Open(path)
	return file, path, err
}

// fileFault is a selector's error that names the file it came from.
type fileFault struct {
	name  string
	fault *selector.Error
}

func (f fileFault) Unwrap() error { return f.fault }

func (f fileFault) Error() string {
	return fmt.Sprintf("%s:%d:%d: %s", f.name, f.fault.Line, f.fault.Column, f.fault.Message)
}

// readSelector gives the argument, or the text of the file "@FILE", and a name for messages.
func readSelector(argument string, stdin io.Reader) (source, name string, err error) {
	path, isFile := strings.CutPrefix(argument, "@")
	if !isFile {
		return argument, "selector", nil
	}
	file, name, err := openInput(path, stdin)
	if err != nil {
		return "", "", err
	}
	defer file.Close()
	text, err := readAll(decoded(file), name, selector.MaxLength)
	return string(text), name, err
}

// selectorProperties gives those of a subscription with a selector. plainNames may be nil.
func selectorProperties(source string, plainNames *string) map[string]string {
	properties := map[string]string{jms.KeyFiltering: "true", jms.KeySelector: source}
	if plainNames != nil {
		properties[jms.KeyPlainNames] = *plainNames
	}
	return properties
}

// newFilter gives the filter of a subscription. The name is its selector's, for messages.
func newFilter(properties map[string]string, name string, scope subscription.Scope) (*subscription.Filter, error) {
	filter, err := subscription.NewFilter(subscription.Settings{
		Scope:        scope,
		Subscription: properties,
		Consumer:     map[string]string{jms.KeyFiltering: "true"},
	})
	if fault, ok := errors.AsType[*selector.Error](err); ok {
		return nil, fileFault{name, fault}
	}
	return filter, err
}
