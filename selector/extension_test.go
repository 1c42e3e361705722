package selector_test

import (
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func TestARegisteredParserWinsOverALaterBuiltIn(t *testing.T) {
	const source = "EXTENSION('later', 'two', 'arguments') = 1"
	before := syntax.BuiltInParsers
	t.Cleanup(func() {
		syntax.BuiltInParsers = before
		syntax.RegisteredParsers.Delete("later")
	})
	syntax.BuiltInParsers = append([]string{"later"}, before...)
	if _, err := selector.Compile(source); err == nil {
		t.Fatal("a built-in parser took two arguments")
	}
	selector.RegisterParser("Later", func([]byte, []string) (selector.Value, error) { return selector.Value{}, nil })
	if _, err := selector.Compile(source); err != nil {
		t.Error(err)
	}
}
