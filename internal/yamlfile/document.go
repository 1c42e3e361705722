// Package yamlfile reads a YAML file that people write, and names the line of each fault.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"
)

const maxFileBytes = 8 << 20

// Read gives a file's content.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadFrom(file, path)
}

// ReadFrom is [Read] for a file that is open.
func ReadFrom(file io.Reader, name string) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, maxFileBytes>>20)
	}
	return content, err
}

var (
	syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	hardSpace   = regexp.MustCompile(`(?m)^[ -]*(\w+:)?\x{a0}`) // as copied from a web page
	leadingStar = regexp.MustCompile(`: +\*`)
)

// Document gives the root, or nil after a fault. For the messages, it is told what the file lists and which key holds a selector.
func (r *Reader) Document(content []byte, things, selectorKey string) *yaml.Node {
	content, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), content) // what it leaves undecoded is refused next
	if valid := bytes.ToValidUTF8(content, []byte{0}); bytes.IndexByte(valid, 0) >= 0 {
		r.Fail(1+bytes.Count(valid[:bytes.IndexByte(valid, 0)], []byte("\n")), "this is not UTF-8 text; save the file as UTF-8")
		return nil
	}
	if at := hardSpace.FindIndex(content); at != nil {
		r.Fail(1+bytes.Count(content[:at[0]], []byte("\n")), "this line has a non-breaking space, where YAML needs a plain one")
		return nil
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			if root == nil {
				r.Fail(1, "the file has no %s", things)
			}
			return root
		case err != nil:
			parts := append(syntaxError.FindStringSubmatch(err.Error()), "", "", err.Error())
			line, _ := strconv.Atoi(parts[1])
			if at := leadingStar.FindIndex(content); at != nil && !bytes.Contains(content, []byte(": &")) {
				r.Fail(1+bytes.Count(content[:at[0]], []byte("\n")), "YAML takes a leading * for an alias: put the text in double quotes")
				return nil
			}
			r.Fail(max(1, line), "not YAML, here or just below: %s\n    hint: indent with spaces; write a selector that has \": \" or \" #\", or starts with { or a quote, on lines of its own after \"%s: |\"", parts[2], selectorKey)
			return nil
		case document.Content[0].Tag == "!!null":
		case root != nil:
			r.Fail(document.Line, "a second YAML document starts here; put all %s in one list", things)
		default:
			root = document.Content[0]
			r.source = newSource(string(content), root)
		}
	}
}
