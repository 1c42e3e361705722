package spec

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Fault is one thing that is wrong with a file.
type Fault struct {
	Line    int
	Message string
}

// Faults is all that is wrong with a file.
type Faults struct {
	Path string
	List []Fault
}

// Error gives each fault a line that starts with its place, and indents what explains it.
func (f *Faults) Error() string {
	lines := make([]string, len(f.List))
	for i, fault := range f.List {
		lines[i] = fmt.Sprintf("%s:%d: %s", f.Path, fault.Line, fault.Message)
	}
	return strings.Join(lines, "\n")
}

// maxValues stops aliases from making a small file vast.
const maxValues = 100_000

// reader takes values from YAML nodes. It notes each fault and goes on, and takes a nil node for one that is absent.
type reader struct {
	path     string
	source   source
	faults   []Fault
	warnings []string
	values   int
	trace    strings.Builder // every key and scalar read
	targets  map[string]*Target
}

func (r *reader) fail(line int, format string, args ...any) {
	if fault := (Fault{line, fmt.Sprintf(format, args...)}); r.values <= maxValues {
		r.faults = append(r.faults, fault)
	}
}

func (r *reader) warn(line int, format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf("%s:%d: warning: %s", r.path, line, fmt.Sprintf(format, args...)))
}

func (r *reader) err() error {
	if len(r.faults) == 0 {
		return nil
	}
	slices.SortStableFunc(r.faults, func(a, b Fault) int { return cmp.Compare(a.Line, b.Line) })
	return &Faults{r.path, slices.Compact(r.faults)}
}

func (r *reader) resolve(n *yaml.Node) *yaml.Node {
	if r.values+1 == maxValues {
		r.fail(n.Line, "the file has over %d values, with its aliases written out", maxValues)
	}
	if r.values++; r.values > maxValues {
		return &yaml.Node{}
	}
	return cmp.Or(n.Alias, n)
}

type pair struct{ key, value *yaml.Node }

// pairs reads a mapping whose keys the user chooses.
func (r *reader) pairs(n *yaml.Node, what string) (pairs []pair) {
	if n == nil {
		return nil
	}
	if n.Kind != yaml.MappingNode {
		r.fail(n.Line, "%s needs lines of the form key: value", what)
		return nil
	}
	lines := map[string]int{}
	for i := 0; i < len(n.Content); i += 2 {
		key, value := r.resolve(n.Content[i]), r.resolve(n.Content[i+1])
		if first, seen := lines[key.Value]; seen {
			r.fail(key.Line, "%.60q is given twice in %s, first on line %d", key.Value, what, first)
			continue
		}
		lines[key.Value], pairs = key.Line, append(pairs, pair{key, value})
		fmt.Fprintf(&r.trace, "%q:", key.Value)
	}
	r.trace.WriteString(";")
	return pairs
}

// object is a mapping with fixed keys.
type object map[string]*yaml.Node

// object takes the keys that are allowed, of which those that end in ! are required.
func (r *reader) object(n *yaml.Node, what string, keys ...string) object {
	o, allowed := object{}, strings.Fields(strings.ReplaceAll(strings.Join(keys, " "), "!", ""))
	for _, p := range r.pairs(n, what) {
		if slices.Contains(allowed, p.key.Value) {
			o[p.key.Value] = p.value
		} else {
			r.fail(p.key.Line, "unknown key %.60q: %s has %s", p.key.Value, what, strings.Join(allowed, ", "))
		}
	}
	for _, key := range keys {
		if key, required := strings.CutSuffix(key, "!"); required && o[key] == nil && n != nil && n.Kind == yaml.MappingNode {
			r.fail(n.Line, "%s needs the key %s", what, key)
		}
	}
	return o
}

// list takes one item for a list of one.
func (r *reader) list(n *yaml.Node, what string) (items []*yaml.Node) {
	switch {
	case n == nil:
		return nil
	case n.Kind != yaml.SequenceNode:
		return []*yaml.Node{n}
	case len(n.Content) == 0:
		r.fail(n.Line, "%s is an empty list", what)
	}
	for _, item := range n.Content {
		items = append(items, r.resolve(item))
	}
	return items
}

// text is empty only if the node is absent or at fault.
func (r *reader) text(n *yaml.Node, what string) string {
	switch {
	case n == nil:
	case n.Kind != yaml.ScalarNode:
		r.fail(n.Line, "%s needs text; put text that starts with { or [ in double quotes", what)
	case r.source.hasTag(n):
		r.fail(n.Line, "%s starts with !, which YAML takes for a tag; in a selector write NOT, and put other text in double quotes", what)
	case r.source.hasIdleAnchor(n):
		r.fail(n.Line, "%s starts with &, which YAML takes for an anchor, and no alias uses it; remove it, or put the text in double quotes", what)
	case strings.TrimSpace(n.Value) == "":
		r.fail(n.Line, "%s is empty", what)
	case n.Tag == "!!null":
		r.fail(n.Line, "%s is %s, which is YAML for no value; leave the key out, or put the word in double quotes", what, n.Value)
	default:
		fmt.Fprintf(&r.trace, "%q,", n.Value)
		return n.Value
	}
	return ""
}

var (
	plainName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}$`)
	labelName = regexp.MustCompile(`^[A-Za-z]\w*$`)
)

func (r *reader) name(n *yaml.Node, what string) string {
	name := r.text(n, what)
	if name != "" && !plainName.MatchString(name) {
		r.fail(n.Line, "%s is %.60q; use up to 100 letters, digits, _, . and -", what, name)
	}
	return name
}

// choice reports whether the text is the second of two words.
func (r *reader) choice(n *yaml.Node, what, usual, other string) bool {
	text := r.text(n, what)
	if text != "" && !strings.EqualFold(text, usual) && !strings.EqualFold(text, other) {
		r.fail(n.Line, "%s is %.60q, not %s or %s", what, text, usual, other)
	}
	return strings.EqualFold(text, other)
}

func (r *reader) count(n *yaml.Node, what string, usual int) int {
	text := r.text(n, what)
	if text == "" {
		return usual
	}
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 {
		r.fail(n.Line, "%s is %.60q, not a whole number from 1", what, text)
	}
	return count
}

func (r *reader) duration(n *yaml.Node, what string, usual time.Duration) time.Duration {
	text := r.text(n, what)
	if text == "" {
		return usual
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < time.Millisecond || d > 24*time.Hour {
		r.fail(n.Line, "%s is %.60q, not a time from 1ms to 24h, such as 500ms, 30s or 5m", what, text)
		return usual
	}
	return d
}

// file reads a path, which is taken from the folder of the routes.
func (r *reader) file(n *yaml.Node, what string) string {
	path := r.text(n, what)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(r.path), path)
}

func (r *reader) secret(n *yaml.Node, what string) Secret {
	if n == nil {
		return Secret{}
	}
	if n.Kind != yaml.MappingNode || len(n.Content) != 2 {
		r.fail(n.Line, "%s is a secret, so write {file: PATH} or {env: NAME}", what)
		return Secret{}
	}
	o := r.object(n, "a secret", "file", "env")
	return Secret{r.file(o["file"], "file"), r.text(o["env"], "env")}
}

// failIn reports an error in the selector or expression that a node holds.
func (r *reader) failIn(n *yaml.Node, what string, err error) {
	fault, located := errors.AsType[*selector.Error](err)
	if !located {
		r.fail(n.Line, "%s: %v", what, err)
		return
	}
	line := n.Line
	if n.Style&yaml.LiteralStyle != 0 { // the other styles join lines
		line += fault.Line
	}
	r.fail(line, "%s: %s\n%s", what, fault.Message, strings.Replace(fault.Report(), "\nhint:", "\n    hint:", 1))
}
