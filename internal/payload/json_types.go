package payload

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// jsonType is what a JSON schema says of a field that Pulsar's clients write in a form of their own.
type jsonType struct {
	kind    jsonKind
	perMs   int64 // of a timestamp: how many of its units make a millisecond
	symbols []string
	isArray bool // that cannot be null, which Go writes for an empty slice all the same
}

type jsonKind uint8

const (
	jsonPlain jsonKind = iota
	jsonTimestamp
	jsonDate
	jsonTimeOfDay
	jsonDecimal
	jsonEnum
)

// compileJSON reads a payload as it stands if the definition is not in Avro's form.
func compileJSON(schema Schema) (part, error) {
	root, _ := parseAvro(schema.Data)
	if root == nil {
		return part{bind: bindJSON, write: (*jsonWriter).json}, nil
	}
	return part{func(n *node) decoder {
		types := jsonTypes{seen: map[avroPlace]bool{}, size: n.endID}
		types.note(root, n)
		return jsonDecoder(n, types.byNode)
	}, jsonShape(root), (*jsonWriter).json}, nil
}

type jsonTypes struct {
	byNode []jsonType // nil if every field is plain
	size   int
	seen   map[avroPlace]bool
}

func (types *jsonTypes) note(t *avroType, n *node) {
	if n == nil || types.seen[avroPlace{t, n}] {
		return
	}
	types.seen[avroPlace{t, n}] = true
	if own := jsonTypeOf(t); own.kind != jsonPlain {
		own.isArray = types.at(n).isArray
		*types.at(n) = own
		return
	}
	switch t.kind {
	case avroUnion:
		for _, branch := range t.branches {
			if len(t.branches) <= 2 && slices.ContainsFunc(t.branches, (*avroType).isNull) || jsonTypeOf(branch).kind == jsonPlain {
				types.note(branch, n)
			}
		}
	case avroRecord:
		for _, field := range t.fields {
			child := n.member(field.name)
			if types.note(field.typ, child); child != nil && field.typ.kind == avroArray {
				types.at(child).isArray = true
			}
		}
	case avroArray:
		types.note(t.items, n.spread)
		for _, item := range n.items {
			types.note(t.items, item)
		}
	case avroMap:
		for _, child := range n.children {
			types.note(t.items, child)
		}
	}
}

func (types *jsonTypes) at(n *node) *jsonType {
	if types.byNode == nil {
		types.byNode = make([]jsonType, types.size)
	}
	return &types.byNode[n.id]
}

func (t *avroType) isNull() bool { return t.kind == avroNull }

func jsonTypeOf(t *avroType) jsonType {
	logical := strings.TrimPrefix(t.logical, "local-")
	switch {
	case t.kind == avroEnum:
		return jsonType{kind: jsonEnum, symbols: t.symbols}
	case unitsPerMilli[logical] != 0:
		return jsonType{kind: jsonTimestamp, perMs: unitsPerMilli[logical]}
	case t.name == "java.time.Instant", strings.HasPrefix(t.name, "java.time.") && strings.HasSuffix(t.name, "DateTime"):
		return jsonType{kind: jsonTimestamp, perMs: 1}
	case logical == "date", t.name == "java.time.LocalDate":
		return jsonType{kind: jsonDate}
	case strings.HasPrefix(logical, "time-"), t.name == "java.time.LocalTime":
		return jsonType{kind: jsonTimeOfDay}
	case logical == javaDecimal, logical == "decimal":
		return jsonType{kind: jsonDecimal}
	}
	return jsonType{}
}

// scalar gives what a token stands for. v is its value as plain JSON.
func (t *jsonType) scalar(s *Scratch, token []byte, v selector.Value) selector.Value {
	text, isString := v.Chars()
	switch {
	case v == null:
	case t.kind == jsonEnum && (!isString || !slices.Contains(t.symbols, text)):
		return t.enum(s, v)
	case t.kind == jsonDecimal && isString:
		return spelledNumber(text)
	case isString:
	case t.kind == jsonTimestamp:
		return t.timestamp(token, v)
	case t.kind == jsonDate:
		const mostDays = 1e6
		if days, ok := jsonInteger(token); ok && -mostDays < days && days < mostDays {
			return instant(days, millisPerDay, 0)
		}
	}
	return v
}

// enum is for Python's client, which writes a symbol's value. The schema has only the names.
func (t *jsonType) enum(s *Scratch, v selector.Value) selector.Value {
	symbols := t.symbols
	text, _ := v.Chars()
	if at := slices.IndexFunc(symbols, func(symbol string) bool { return strings.EqualFold(symbol, text) }); at >= 0 {
		symbols = symbols[at : at+1]
	}
	start := len(s.text)
	if len(symbols) == 0 || s.arrays.bytes > maxBytesInRead {
		return selector.Unavailable()
	}
	s.text = selector.AppendItem(s.text, v)
	for _, symbol := range symbols {
		s.text = selector.AppendItem(s.text, selector.String(symbol))
	}
	s.arrays.bytes += len(s.text) - start
	return selector.Enum(s.since(start))
}

// timestamp takes a fraction for Java's seconds. A whole number that is too small for its unit stays a number.
func (t *jsonType) timestamp(token []byte, v selector.Value) selector.Value {
	const earliestMillis = 1e11 // in 1973
	if n, isWhole := jsonInteger(token); isWhole {
		if millis := n / t.perMs; -earliestMillis < millis && millis < earliestMillis {
			return v
		}
		return timestamp(n, t.perMs)
	}
	seconds, ok := v.Number()
	if !ok || !(math.Abs(seconds) < earliestMillis) {
		return v
	}
	whole, digits, _ := bytes.Cut(token, []byte("."))
	count, ok := jsonInteger(whole)
	if !ok || bytes.ContainsAny(digits, "eE") {
		return instant(0, 0, int64(math.Round(seconds*1e6))*1000)
	}
	var nanos int64
	for i := range 9 {
		nanos = nanos*10 + int64(max('0', at(digits, i))-'0')
	}
	if token[0] == '-' {
		nanos = -nanos
	}
	return instant(count, millisPerSecond, nanos)
}

// parts reads Java's [2026,9,1], [2026,9,1,8,30] or [8,30,15]. It gives NULL for any other array.
func (t *jsonType) parts(array []byte) selector.Value {
	numbers := [...]int{1970, 1, 1, 0, 0, 0, 0}
	least, most := [...]int{-9999, 1, 1, 0, 0, 0, 0}, [...]int{9999, 12, 31, 23, 59, 59, 999_999_999}
	next, needed := 0, 3
	switch t.kind {
	case jsonTimeOfDay:
		next, needed = 3, 5
	case jsonTimestamp, jsonDate:
	default:
		return null
	}
	for text := range bytes.SplitSeq(array[1:len(array)-1], []byte(",")) {
		if text = bytes.TrimSpace(text); next == len(numbers) || len(text) == 0 {
			return null
		}
		n, ok := jsonInteger(text)
		if !ok || n < int64(least[next]) || n > int64(most[next]) {
			return null
		}
		numbers[next] = int(n)
		next++
	}
	if next < needed {
		return null
	}
	when := time.Date(numbers[0], time.Month(numbers[1]), numbers[2], numbers[3], numbers[4], numbers[5], numbers[6], time.UTC)
	if t.kind == jsonTimeOfDay {
		return selector.Long(when.UnixMilli())
	}
	return selector.Time(when.UnixMilli(), when.Nanosecond())
}

// spelledNumber reads a string that a schema declares to be a number.
func spelledNumber(text string) selector.Value {
	if digits := bytesOf(text); skipNumber(digits, 0) == len(digits) {
		return jsonNumber(digits)
	}
	return selector.String(text)
}

func jsonNumber(token []byte) selector.Value {
	if n, ok := jsonInteger(token); ok {
		return selector.Long(n)
	}
	f, _ := strconv.ParseFloat(view(token), 64) // past the range it is an infinity
	return selector.Double(f)
}
