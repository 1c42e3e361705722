package client

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/javaprops"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// keyReader hands out values and gathers their faults. A key is known by
// being asked for, so every key must be, whatever the others hold.
type keyReader struct {
	entries map[string]javaprops.Entry
	known   map[string]bool // one that ends in a dot stands for all under it
	faults  map[string]error
}

func newKeyReader(entries []javaprops.Entry) *keyReader {
	r := &keyReader{map[string]javaprops.Entry{}, map[string]bool{}, map[string]error{}}
	for _, entry := range entries {
		entry.Value = strings.TrimSpace(entry.Value)
		r.entries[entry.Key] = entry
	}
	return r
}

// fail keeps a key's first fault. The text follows the key's name.
func (r *keyReader) fail(key, format string, args ...any) {
	if r.faults[key] == nil {
		r.faults[key] = fmt.Errorf("%s "+format, append([]any{key}, args...)...)
	}
}

func (r *keyReader) misfit(key, fits string) {
	r.fail(key, "is %.40q, not %s", r.entries[key].Value, fits)
}

func (r *keyReader) unsupported(key, remedy string) { r.fail(key, "is not supported: %s", remedy) }

// text is empty for a key that is absent or has no value. Pulsar's client.conf has many such.
func (r *keyReader) text(key string) string {
	r.known[key] = true
	value := r.entries[key].Value
	if strings.Contains(value, "${") && !strings.HasSuffix(key, jms.KeySelector) {
		r.fail(key, "holds ${...}, which is not expanded: write the value out")
		return ""
	}
	return value
}

// under returns the keys that have a prefix, without it.
func (r *keyReader) under(prefix string) map[string]string {
	r.known[prefix] = true
	values := map[string]string{}
	for key := range r.entries {
		if name, has := strings.CutPrefix(key, prefix); has && r.text(key) != "" {
			values[name] = r.text(key)
		}
	}
	return values
}

// choice returns the place of the value among the names, in any case.
func (r *keyReader) choice(key string, names ...string) (index int, isSet bool) {
	value := r.text(key)
	index = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, value) })
	if index < 0 && value != "" {
		r.misfit(key, strings.Join(names[:len(names)-1], ", ")+" or "+names[len(names)-1])
	}
	return max(index, 0), index >= 0
}

// isOn and isOff are both false for a key that is not set.
func (r *keyReader) isOn(key string) bool {
	index, isSet := r.choice(key, "true", "false")
	return isSet && index == 0
}

func (r *keyReader) isOff(key string) bool { return !r.isOn(key) && r.text(key) != "" }

const anyInteger = math.MinInt64

func (r *keyReader) integer(key string, least, most int64) (value int64, isSet bool) {
	text := r.text(key)
	value, err := strconv.ParseInt(text, 10, 64)
	switch {
	case text == "":
	case value > most:
		r.misfit(key, fmt.Sprint("a whole number up to ", most))
	case err != nil && least == anyInteger:
		r.misfit(key, "a whole number")
	case err != nil || value < least:
		r.misfit(key, fmt.Sprint("a whole number from ", least))
	default:
		return value, true
	}
	return 0, false
}

func (r *keyReader) count(key string, least int64) (value int, isSet bool) {
	wide, isSet := r.integer(key, least, math.MaxInt32)
	return int(wide), isSet
}

// forEver is far off, yet can be added to a time.
const forEver = 100 * 365 * 24 * time.Hour

func (r *keyReader) duration(key string, unit time.Duration, least int64) (value time.Duration, isSet bool) {
	units, isSet := r.integer(key, least, math.MaxInt64)
	return time.Duration(min(max(units, -1), int64(forEver/unit))) * unit, isSet
}

// ignore accepts keys that would change nothing here.
func (r *keyReader) ignore(prefix string, names ...string) {
	for _, name := range names {
		r.known[prefix+name] = true
	}
}

// refuse fails each of the keys that is set.
func (r *keyReader) refuse(remedy string, keys ...string) {
	for _, key := range keys {
		if !strings.HasSuffix(key, ".") {
			r.allowOnly(key, "", remedy)
			continue
		}
		for name := range r.under(key) {
			r.unsupported(key+name, remedy)
		}
	}
}

// allowOnly accepts the one value that says what this client does anyway.
func (r *keyReader) allowOnly(key, harmless, remedy string) {
	value := r.text(key)
	switch {
	case value == "" || strings.EqualFold(value, harmless):
	case harmless == "":
		r.unsupported(key, remedy)
	default:
		r.fail(key, "can only be %s: %s", harmless, remedy)
	}
}

// maxFaults keeps the error short, and quick to make, for a file of another kind.
const maxFaults = 20

// finish returns the faults, in the order of the file.
func (r *keyReader) finish() error {
	var faults []error
	for _, entry := range slices.SortedFunc(maps.Values(r.entries), func(a, b javaprops.Entry) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Key, b.Key))
	}) {
		fault := r.faults[entry.Key]
		switch {
		case fault == nil && r.knows(entry.Key):
			continue
		case len(faults) == maxFaults:
			return errors.Join(append(faults, errors.New("and more"))...)
		case fault == nil:
			fault = r.unknown(entry)
		}
		if entry.Line > 0 {
			fault = fmt.Errorf("line %d: %w", entry.Line, fault)
		}
		faults = append(faults, fault)
		delete(r.faults, entry.Key)
	}
	for _, key := range slices.Sorted(maps.Keys(r.faults)) { // those that are missing
		faults = append(faults, r.faults[key])
	}
	return errors.Join(faults...)
}

func (r *keyReader) knows(key string) bool {
	for i := range len(key) {
		if key[i] == '.' && r.known[key[:i+1]] {
			return true
		}
	}
	return r.known[key]
}

func (r *keyReader) unknown(entry javaprops.Entry) error {
	if nearest := nearestKey(entry.Key, slices.Sorted(maps.Keys(r.known))); nearest != "" {
		return fmt.Errorf("unknown key %.100q; did you mean %s?", entry.Key, nearest)
	}
	if entry.Line > 0 && strings.Trim(entry.Value, "=") == "" { // it may be the end of a token, so it is not quoted
		return errors.New(`it is not key=value; to go on from the line before, end that with \`)
	}
	return fmt.Errorf("unknown key %.100q", entry.Key)
}

// nearestKey also finds a key that lacks its prefix, or has the wrong one. It is empty if none is near.
func nearestKey(key string, known []string) (nearest string) {
	lastPart := func(key string) string { return key[strings.LastIndexByte(key, '.')+1:] }
	key = strings.ToLower(key[:min(len(key), 100)])
	least := len(lastPart(key))/3 + 2
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		if distance := min(editDistance(key, lower), editDistance(lastPart(key), lastPart(lower))+1); distance < least && lastPart(lower) != "" {
			nearest, least = candidate, distance
		}
	}
	return nearest
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
