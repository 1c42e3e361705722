package selector

import "testing"

func TestARegisteredParserWinsOverALaterBuiltIn(t *testing.T) {
	const source = "EXTENSION('later', 'two', 'arguments') = 1"
	before := builtInParsers
	t.Cleanup(func() {
		builtInParsers = before
		registeredParsers.Delete("later")
	})
	builtInParsers = append([]string{"later"}, before...)
	if _, err := Compile(source); err == nil {
		t.Fatal("a built-in parser took two arguments")
	}
	RegisterParser("Later", func([]byte, []string) (Value, error) { return Value{}, nil })
	if _, err := Compile(source); err != nil {
		t.Error(err)
	}
}
