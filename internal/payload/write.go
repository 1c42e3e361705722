package payload

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

const (
	// maxWritten bounds the JSON of one payload, which repeats the schema's names for each item.
	maxWritten = 64 << 20
	// spareEmpties is how many more empty values a payload may have than bytes. Avro's take none, so a short one can claim any number.
	spareEmpties = 10_000

	localTime = "2006-01-02T15:04:05.999999999"
)

var (
	errNoJSON  = errors.New("the payload has no schema, and is no JSON object")
	errTooLong = errors.New("the payload would be over 64 MiB as JSON")
	errEmpties = errors.New("the payload claims far more empty values than it has bytes")
	noFields   = NewPlan(nil)
)

// writer takes a message that has been read without a fault.
type writer func(w *jsonWriter, m Message)

// AsJSON gives a payload with the names and values that a [Reader] finds. A time is in ISO 8601, and bytes that are no text in Base64.
func (f *Format) AsJSON(m Message) ([]byte, error) {
	w := new(jsonWriter)
	w.values = json.NewEncoder(&w.out)
	w.values.SetEscapeHTML(false)
	switch {
	case m.NullBody && f.key == nil:
		w.value(nil)
	case f.write != nil:
		if w.fail(f.Bind(noFields).Read(&w.scratch, m, nil)); w.err == nil {
			f.write(w, m)
		}
	case isJSONObject(m.Body):
		w.json(m.Body)
	default:
		w.fail(errNoJSON)
	}
	return w.out.Bytes(), w.err
}

func isJSONObject(data []byte) bool {
	return StartsAsJSONObject(data) && json.Valid(withoutMark(data)) && utf8.Valid(data)
}

// jsonWriter keeps its first error.
type jsonWriter struct {
	out     bytes.Buffer
	values  *json.Encoder
	scratch Scratch
	empties int
	err     error
}

func (w *jsonWriter) fail(err error) { w.err = cmp.Or(w.err, err) }

// separate puts in the comma that a name or a value may need.
func (w *jsonWriter) separate() {
	if n := w.out.Len(); n > maxWritten {
		w.fail(errTooLong)
	} else if n > 0 && !strings.ContainsRune("[{:", rune(w.out.Bytes()[n-1])) {
		w.out.WriteByte(',')
	}
}

func (w *jsonWriter) value(v any) {
	if w.separate(); w.err == nil {
		if w.fail(w.values.Encode(v)); w.err == nil {
			w.out.Truncate(w.out.Len() - len("\n"))
		}
	}
}

func (w *jsonWriter) name(name string) {
	w.value(name)
	w.out.WriteByte(':')
}

func (w *jsonWriter) between(opening, closing byte, inside func()) {
	w.separate()
	w.out.WriteByte(opening)
	inside()
	w.out.WriteByte(closing)
}

func (w *jsonWriter) object(members func()) { w.between('{', '}', members) }
func (w *jsonWriter) array(items func())    { w.between('[', ']', items) }

func (w *jsonWriter) json(data []byte) {
	w.value(json.RawMessage(bytes.ToValidUTF8(withoutMark(data), []byte("\uFFFD"))))
}

func (w *jsonWriter) scalar(v selector.Value) {
	switch plain := v.Any().(type) {
	case string:
		if !utf8.ValidString(plain) {
			w.value([]byte(plain))
			return
		}
	case float64:
		if math.IsNaN(plain) || math.IsInf(plain, 0) {
			w.value(strings.NewReplacer("+Inf", "Infinity", "Inf", "Infinity").Replace(fmt.Sprint(plain)))
			return
		}
		if plain == math.Trunc(plain) && math.Abs(plain) < 1e21 { // 9.0 / 2 is not 9 / 2
			w.value(json.Number(strconv.FormatFloat(plain, 'f', 1, 64)))
			return
		}
	}
	w.value(v.Any())
}

// time writes v, which is the same in milliseconds, for a year that ISO 8601 cannot spell.
func (w *jsonWriter) time(v selector.Value, t time.Time, layout string) {
	if millis, _ := v.Number(); math.Abs(millis) > 1e15 || t.UTC().Year() < 1 || t.UTC().Year() > 9999 {
		w.scalar(v)
		return
	}
	w.value(t.UTC().Format(layout))
}

// writeValue gives a payload that is a single value the name that selectors know it by.
func writeValue(value part) writer {
	return func(w *jsonWriter, m Message) { w.object(func() { w.side("value", value, m.Body, false) }) }
}

func writePair(key, value part) writer {
	return func(w *jsonWriter, m Message) {
		w.object(func() {
			w.side("key", key, m.Key, m.NullKey)
			w.side("value", value, m.Body, m.NullBody)
		})
	}
}

func (w *jsonWriter) side(name string, p part, data []byte, isNull bool) {
	if w.name(name); isNull {
		w.value(nil)
	} else {
		p.write(w, data)
	}
}
