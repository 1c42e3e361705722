// Package yamlfile reads a YAML file that people write, and names the line of each fault.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"sort"
	"strconv"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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
	lineBreak   = regexp.MustCompile(`\r\n?|\n`)
	title       = regexp.MustCompile(`^(?:\s|#.*\n)*([\pL\pN=][^:\r\n]*)[\r\n]`)
)

// mistakes has the library's words for each, and the look of its line.
var mistakes = []struct {
	problem, text *regexp.Regexp
	cause         string
}{
	{regexp.MustCompile(`unknown anchor|expected alphabetic`), regexp.MustCompile(`^[^#]*:\s+\*`), "a leading * is taken for an alias; put the text in double quotes"},
	{regexp.MustCompile(`tab character|cannot start any token`), regexp.MustCompile(`^[ -]*\t`), "this line starts with a tab; remove it, or indent with spaces"},
	{regexp.MustCompile(`cannot start any token|simple key|expected ':'`), regexp.MustCompile("^```"), "this line is a fence of Markdown; remove it"},
}

// Document gives the root, or nil after a fault. For the messages, it is told what the file lists and which key holds a selector.
func (r *Reader) Document(content []byte, things, selectorKey string) *yaml.Node {
	content, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), content) // what it leaves undecoded is refused next
	if valid := bytes.ToValidUTF8(content, []byte{0}); bytes.IndexByte(valid, 0) >= 0 {
		r.Fail(lineAt(valid, bytes.IndexByte(valid, 0)), "this is not UTF-8 text; save the file as UTF-8")
		return nil
	}
	if at := hardSpace.FindIndex(content); at != nil {
		r.Fail(lineAt(content, at[0]), "this line has a non-breaking space, where YAML needs a plain one")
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
			r.failSyntax(content, err, selectorKey)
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

// failSyntax names the cause of the common mistakes, which the library reports obscurely or on another line.
func (r *Reader) failSyntax(content []byte, err error, selectorKey string) {
	parts := append(syntaxError.FindStringSubmatch(err.Error()), "", "", err.Error())
	line, _ := strconv.Atoi(parts[1])
	if at := title.FindSubmatchIndex(content); at != nil {
		r.Fail(lineAt(content, at[2]), "not YAML: this line lacks a key and its colon; if it is a title, put a # before it")
		return
	}
	for _, mistake := range mistakes {
		if !mistake.problem.MatchString(parts[2]) {
			continue
		}
		for i, text := range lineBreak.Split(string(content), -1) {
			if i+1 >= line && mistake.text.MatchString(text) {
				r.Fail(i+1, "not YAML: %s", mistake.cause)
				return
			}
		}
	}
	r.Fail(firstLineWith(content, err), "not YAML: %s\n    hint: indent with spaces; write a selector that has \": \" or \" #\", or starts with { or a quote, on lines of its own after \"%s: |\"", parts[2], selectorKey)
}

// firstLineWith finds how much of a file it takes to get its error. The library names where the list or mapping around it began.
func firstLineWith(content []byte, fault error) int {
	ends := lineBreak.FindAllIndex(content, -1)
	return 1 + sort.Search(len(ends), func(i int) bool {
		decoder, err := yaml.NewDecoder(bytes.NewReader(content[:ends[i][1]])), error(nil)
		for err == nil {
			err = decoder.Decode(new(yaml.Node))
		}
		return err.Error() == fault.Error()
	})
}

func lineAt(content []byte, offset int) int {
	return 1 + len(lineBreak.FindAllIndex(content[:offset], -1))
}
