package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/selector"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

// maxFileSize bounds what is read into memory whole: a selector, an entry or a line.
const maxFileSize = 256 << 20

// decoded drops a byte order mark, and turns the UTF-16 that Windows tools write into UTF-8.
func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

func readAll(r io.Reader, name string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, maxFileSize>>20)
	}
	return data, err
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

// newFilter gives the filter of a subscription whose selector is the argument, or is in the file "@FILE".
func newFilter(argument string, stdin io.Reader, policy subscription.Policy) (*subscription.Filter, error) {
	source, name := argument, "selector"
	if path, isFile := strings.CutPrefix(argument, "@"); isFile {
		file, fileName, err := openInput(path, stdin)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		text, err := readAll(decoded(file), fileName)
		if err != nil {
			return nil, err
		}
		source, name = string(text), fileName
	}
	filter, err := subscription.NewFilter(subscription.Settings{
		Scope:        subscription.Scope{Policy: policy},
		Subscription: map[string]string{jms.KeyFiltering: "true", jms.KeySelector: source},
		Consumer:     map[string]string{jms.KeyFiltering: "true"},
	})
	if fault, ok := errors.AsType[*selector.Error](err); ok {
		return nil, fileFault{name, fault}
	}
	return filter, err
}
