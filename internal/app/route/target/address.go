package target

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
)

// These keep a name within what brokers and web servers take.
const (
	maxTopicBytes = 255
	maxURLBytes   = 8000
)

// Address fills in a forward's topic or URL, so that each value stays text within its own part of it.
func Address(kind spec.Kind, t *spec.Template, values []string) (string, error) {
	if t.IsFixed() {
		return t.Fill(nil, nil), nil
	}
	if i := slices.Index(values, ""); i >= 0 {
		return "", fmt.Errorf("${%s} is NULL or empty", t.Values[i])
	}
	escape := escapeForURL
	switch kind {
	case spec.Pulsar:
		escape = escapeForPulsar
	case spec.MQTT:
		escape = escapeForMQTT
	}
	address, plain := t.Fill(values, escape), t.Fill(values, func(string) string { return "x" })
	name := address[strings.LastIndexByte(address, '/')+1:]
	switch {
	case len(address) > maxURLBytes, kind == spec.Pulsar && len(name) > maxTopicBytes:
		return "", errors.New("the message's text makes the name too long")
	case dotSteps(address) > dotSteps(plain):
		return "", errors.New("the message's text would be read as . or .. in a path")
	case kind == spec.Pulsar && spec.IsReserved(name):
		return "", errors.New("the message's text would name a partition or a system topic")
	}
	return address, nil
}

func dotSteps(address string) (count int) {
	path, _, _ := strings.Cut(address, "?")
	for step := range strings.SplitSeq(path, "/") {
		if step == "." || step == ".." {
			count++
		}
	}
	return count
}

func escapeForURL(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// escapeForPulsar has = in place of %, which Pulsar's tools decode once too often.
func escapeForPulsar(text string) string {
	return spellBytes(text, '=', func(r rune) bool {
		return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' || r == '.')
	})
}

func escapeForMQTT(text string) string {
	return spellBytes(text, '%', func(r rune) bool { return isMQTTText(r) && !strings.ContainsRune("/+#$%", r) })
}

// isMQTTText is false for what a broker may hang up on.
func isMQTTText(r rune) bool {
	return !unicode.IsControl(r) && !unicode.Is(unicode.Noncharacter_Code_Point, r)
}

// spellBytes writes in hexadecimal what is not to stay, and what is not UTF-8.
func spellBytes(text string, mark byte, stays func(rune) bool) string {
	spelt := make([]byte, 0, len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if stays(r) && (r != utf8.RuneError || size > 1) {
			spelt = append(spelt, text[:size]...)
		} else {
			for _, b := range []byte(text[:size]) {
				spelt = fmt.Appendf(spelt, "%c%02X", mark, b)
			}
		}
		text = text[size:]
	}
	return string(spelt)
}

// Header fills in a header's value.
func Header(t *spec.Template, values []string) string { return t.Fill(values, escapeForURL) }
