package selector

import "github.com/pulsar-filter/pulsar-filter/internal/selector/value"

// Value is what an identifier stands for in one message. The zero Value is NULL.
//
// Three methods read one: Any gives it as a Go value, Number as a float64, and Chars as a string.
// AsField marks it as read from a payload. Its other methods serve the evaluator, and may change.
type Value = value.Value

// Bool returns a JMS boolean.
func Bool(b bool) Value { return value.Bool(b) }

// Byte returns a JMS byte. Only the [Starlight] dialect tells it from an int.
func Byte(n int8) Value { return value.Byte(n) }

// Short returns a JMS short. Only the [Starlight] dialect tells it from an int.
func Short(n int16) Value { return value.Short(n) }

// Int returns a JMS int.
func Int(n int32) Value { return value.Int(n) }

// Long returns a JMS long.
func Long(n int64) Value { return value.Long(n) }

// Float returns a JMS float.
func Float(f float32) Value { return value.Float(f) }

// Double returns a JMS double.
func Double(f float64) Value { return value.Double(f) }

// String returns a JMS string, which is never read as anything else.
func String(s string) Value { return value.String(s) }

// Text returns a value of no declared type. It is read as a number, a boolean or a time
// where the selector uses it as one and it is spelt as one; otherwise it is a string.
// In the [Starlight] dialect it is always a string.
func Text(s string) Value { return value.Text(s) }

// Time returns an instant: a long of milliseconds since 1970. The nanoseconds past those count only against another instant.
func Time(millis int64, nanos int) Value { return value.Time(millis, nanos) }

// Unavailable returns a value that cannot be had. A result that depends on it is [Undecided].
func Unavailable() Value { return value.Unavailable() }

// Object returns a value that is not NULL, and cannot be compared.
func Object() Value { return value.Object() }

// List returns a list for INLIST to search. One of over 1 MiB is unavailable.
func List(members ...Value) Value { return value.List(members...) }

// ArrayOrigin says where in a payload the items of an [Array] were found.
type ArrayOrigin = value.ArrayOrigin

// AppendItem adds to the items of an [Array], or of an [Enum].
func AppendItem(items []byte, v Value) []byte { return value.AppendItem(items, v) }

// Array returns a field that holds the items. It does not copy them.
func Array(items string, origin ArrayOrigin) Value { return value.Array(items, origin) }

// NullArray returns a field that is NULL, and otherwise an empty array.
func NullArray() Value { return value.NullArray() }

// Enum returns a field whose first item is what the payload holds in place of an enum's symbol.
// The others are the symbols that it may stand for. A condition that tells these apart is [Undecided].
func Enum(items string) Value { return value.Enum(items) }
