package payload

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strconv"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// xmlLibraryReader gives the same fields from the tokens of encoding/xml.
type xmlLibraryReader struct {
	decoder *xml.Decoder
	out     []selector.Value
	started bool // past the root's start, the charset cannot change
}

func bindXMLLibrary(root *node) decoder {
	return func(_ *Scratch, data []byte, out []selector.Value) error {
		r := xmlLibraryReader{decoder: xml.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte(byteOrderMark)))), out: out}
		r.decoder.CharsetReader = func(charset string, input io.Reader) (io.Reader, error) {
			// Each declaration would wrap the reader again.
			r.decoder.CharsetReader = nil
			encoding, err := encodingOf(charset)
			if err != nil || r.started {
				return nil, errXML
			}
			return encoding.NewDecoder().Reader(input), nil
		}
		return r.document(root)
	}
}

func (r *xmlLibraryReader) document(root *node) error {
	for seen := false; ; {
		next, err := r.decoder.Token()
		if seen && errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return errXML
		}
		switch next := next.(type) {
		case xml.StartElement:
			if seen {
				return errXML
			}
			r.started = true
			if err := r.element(next, []*node{root}, 1); err != nil {
				return err
			}
			seen = true
		case xml.CharData:
			if len(bytes.Trim(next, xmlSpace)) > 0 {
				return errXML
			}
		}
	}
}

// element may be at several places of the plan, since a.b is also a[0].b.
func (r *xmlLibraryReader) element(start xml.StartElement, places []*node, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	isNil := r.attributes(start, places)
	var text []byte
	var counts map[*node]int
	for hasChildren := false; ; {
		next, err := r.decoder.Token()
		if err != nil {
			return errXML
		}
		switch next := next.(type) {
		case xml.CharData:
			if len(places) > 0 && !hasChildren {
				text = append(text, next...)
			}
		case xml.StartElement:
			if hasChildren = true; counts == nil && len(places) > 0 {
				counts = map[*node]int{}
			}
			if err := r.element(next, r.descend(places, next.Name.Local, counts), depth+1); err != nil {
				return err
			}
		case xml.EndElement:
			value := selector.Text(view(bytes.Trim(text, xmlSpace)))
			if hasChildren {
				value = anObject
			} else if isNil {
				value = null
			}
			for _, n := range places {
				n.set(r.out, value)
			}
			return nil
		}
	}
}

func (r *xmlLibraryReader) attributes(start xml.StartElement, places []*node) (isNil bool) {
	for _, attribute := range start.Attr {
		name, value := attribute.Name, attribute.Value
		if name.Space == xmlSchemaInstance && name.Local == "nil" {
			isNil = value == "true" || value == "1"
		}
		if name.Space == "xmlns" {
			continue
		}
		for _, n := range places {
			n.member(name.Local).set(r.out, selector.Text(value))
			n.member("@"+name.Local).set(r.out, selector.Text(value))
		}
	}
	return isNil
}

// descend returns the places of a child element, and counts it among those of its name.
func (r *xmlLibraryReader) descend(places []*node, name string, counts map[*node]int) (below []*node) {
	for _, n := range places {
		child := n.member(name)
		if child == nil || child.index >= 0 {
			continue
		}
		if counts[child] == 0 {
			below = append(below, child)
		}
		if item := child.member(strconv.Itoa(counts[child])); item != nil {
			below = append(below, item)
		}
		counts[child]++
	}
	return below
}
