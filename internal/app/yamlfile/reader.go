package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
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

// Reader takes values from YAML nodes. It notes each fault and goes on, and takes a nil node for one that is absent.
type Reader struct {
	Path     string
	source   source
	faults   []Fault
	Warnings []string
	values   int
	Trace    strings.Builder // every key and scalar read
}

// Fail notes a fault.
func (r *Reader) Fail(line int, format string, args ...any) {
	if fault := (Fault{line, fmt.Sprintf(format, args...)}); r.values <= maxValues {
		r.faults = append(r.faults, fault)
	}
}

// Warn notes a warning.
func (r *Reader) Warn(line int, format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf("%s:%d: warning: %s", r.Path, line, fmt.Sprintf(format, args...)))
}

// IsTooLarge reports whether reading has stopped at the limit of values.
func (r *Reader) IsTooLarge() bool { return r.values > maxValues }

// HasTag reports whether a scalar starts with a !.
func (r *Reader) HasTag(n *yaml.Node) bool { return r.source.hasTag(n) }

// Err gives nil, or [*Faults].
func (r *Reader) Err() error {
	if len(r.faults) == 0 {
		return nil
	}
	slices.SortStableFunc(r.faults, func(a, b Fault) int { return cmp.Compare(a.Line, b.Line) })
	return &Faults{r.Path, slices.Compact(r.faults)}
}

func (r *Reader) resolve(n *yaml.Node) *yaml.Node {
	if r.values+1 == maxValues {
		r.Fail(n.Line, "the file has over %d values, with its aliases written out", maxValues)
	}
	if r.values++; r.values > maxValues {
		return &yaml.Node{}
	}
	return cmp.Or(n.Alias, n)
}

// Pair is a line of a mapping.
type Pair struct{ Key, Value *yaml.Node }

// Pairs reads a mapping whose keys the user chooses.
func (r *Reader) Pairs(n *yaml.Node, what string) (pairs []Pair) {
	if n == nil {
		return nil
	}
	if n.Kind != yaml.MappingNode {
		r.Fail(n.Line, "%s needs lines of the form key: value", what)
		return nil
	}
	lines := map[string]int{}
	for i := 0; i < len(n.Content); i += 2 {
		key, value := r.resolve(n.Content[i]), r.resolve(n.Content[i+1])
		if first, seen := lines[key.Value]; seen {
			r.Fail(key.Line, "%.60q is given twice in %s, first on line %d", key.Value, what, first)
			continue
		}
		lines[key.Value], pairs = key.Line, append(pairs, Pair{key, value})
		fmt.Fprintf(&r.Trace, "%q:", key.Value)
	}
	r.Trace.WriteString(";")
	return pairs
}

// Object is a mapping with fixed keys.
type Object map[string]*yaml.Node

var separators = strings.NewReplacer("-", "", "_", "")

// Object takes the keys that are allowed, of which those that end in ! are required. For dropEarly it takes DropEarly, drop-early and drop_early too.
func (r *Reader) Object(n *yaml.Node, what string, keys ...string) Object {
	o, allowed := Object{}, strings.Fields(strings.ReplaceAll(strings.Join(keys, " "), "!", ""))
	for _, p := range r.Pairs(n, what) {
		switch i := slices.IndexFunc(allowed, func(key string) bool { return strings.EqualFold(key, separators.Replace(p.Key.Value)) }); {
		case i < 0:
			r.Fail(p.Key.Line, "unknown key %.60q: %s has %s", p.Key.Value, what, strings.Join(allowed, ", "))
		case o[allowed[i]] != nil:
			r.Fail(p.Key.Line, "%s is given twice in %s", allowed[i], what)
		default:
			o[allowed[i]] = p.Value
		}
	}
	for _, key := range keys {
		if key, required := strings.CutSuffix(key, "!"); required && o[key] == nil && n != nil && n.Kind == yaml.MappingNode {
			r.Fail(n.Line, "%s needs the key %s", what, key)
		}
	}
	return o
}

// List takes one item for a list of one.
func (r *Reader) List(n *yaml.Node, what string) (items []*yaml.Node) {
	switch {
	case n == nil:
		return nil
	case n.Kind != yaml.SequenceNode:
		return []*yaml.Node{n}
	case len(n.Content) == 0:
		r.Fail(n.Line, "%s is an empty list", what)
	}
	for _, item := range n.Content {
		items = append(items, r.resolve(item))
	}
	return items
}

// Text is empty only if the node is absent or at fault.
func (r *Reader) Text(n *yaml.Node, what string) string {
	switch {
	case n == nil:
	case n.Kind != yaml.ScalarNode:
		r.Fail(n.Line, "%s needs text; put text that starts with { or [ in double quotes", what)
	case r.source.hasTag(n):
		r.Fail(n.Line, "%s starts with !, which YAML takes for a tag; in a selector write NOT, and put other text in double quotes", what)
	case r.source.hasIdleAnchor(n):
		r.Fail(n.Line, "%s starts with &, which YAML takes for an anchor, and no alias uses it; remove it, or put the text in double quotes", what)
	case strings.TrimSpace(n.Value) == "":
		r.Fail(n.Line, "%s is empty", what)
	case n.Tag == "!!null":
		r.Fail(n.Line, "%s is %s, which is YAML for no value; leave the key out, or put the word in double quotes", what, n.Value)
	default:
		fmt.Fprintf(&r.Trace, "%q,", n.Value)
		return n.Value
	}
	return ""
}

// Choice reports whether the text is the second of two words.
func (r *Reader) Choice(n *yaml.Node, what, usual, other string) bool {
	text := r.Text(n, what)
	if text != "" && !strings.EqualFold(text, usual) && !strings.EqualFold(text, other) {
		r.Fail(n.Line, "%s is %.60q, not %s or %s", what, text, usual, other)
	}
	return strings.EqualFold(text, other)
}

// Switch reads yes or no, in any of YAML's spellings. It gives nil if the node is absent.
func (r *Reader) Switch(n *yaml.Node, what string) *bool {
	switch text := r.Text(n, what); strings.ToLower(text) {
	case "true", "yes", "on":
		return new(true)
	case "false", "no", "off":
		return new(false)
	case "":
	default:
		r.Fail(n.Line, "%s is %.60q, not true or false", what, text)
	}
	return nil
}

// HasFailedFrom reports whether the latest fault is on a line, or after it.
func (r *Reader) HasFailedFrom(line int) bool {
	return len(r.faults) > 0 && r.faults[len(r.faults)-1].Line >= line
}
