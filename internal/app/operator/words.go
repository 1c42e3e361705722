package operator

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/anatomy"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// categories end the names whose values are nearly always words from a short list.
var categories = strings.Fields(`action brand category channel city class color colour continent country currency env environment event format
	gender kind lang language level locale method mode op operation phase plan platform priority region role severity stage state status
	tag tags tenant tier type unit zone`)

var shortNames = []string{"at", "by", "id", "ip", "to", "ts"}

// findWords finds the strings that have lost their quotes, and returns the names that they were read as.
func (in *inspection) findWords() map[int]bool {
	taken := map[int]bool{}
	for _, w := range in.anatomy.Words {
		if slices.ContainsFunc(w.Names, in.occurs) || taken[w.Other] {
			continue
		}
		text := shortened(w.Text(), 100)
		hint := "for a string, write '" + text + "'; for a name, write `" + strings.ReplaceAll(text, ".", "`.`") + "`"
		switch isWord, mayBe := in.weigh(w); {
		case isWord:
			in.add(unquotedWord, true, w.Place, text+" has no quotes, so it is read as a name, and no message is known to have one", hint)
		case mayBe:
			in.add(unquotedWord, false, w.Place, text+" has no quotes, so it is read as a name", hint)
		default:
			continue
		}
		for _, name := range w.Names {
			taken[name] = true
		}
	}
	return taken
}

// weigh is for a word that occurs nowhere as a name. It goes by the other side's values where it can, and else by the spelling.
func (in *inspection) weigh(w anatomy.Word) (isWord, mayBe bool) {
	text, other := w.Text(), in.property(w.Other)
	words, otherName := wordsOf(text), strings.Trim(in.anatomy.Names[w.Other].Text(), "{}`()")
	others := wordsOf(otherName)
	isKnown, isItem := in.isKnown(w.Other), len(in.anatomy.Names[w.Names[0]].Arrays) > 0
	switch {
	case len(words) == 0 || len(others) == 0:
		return false, false
	case slices.ContainsFunc(other.Values, func(value string) bool { return strings.EqualFold(value, "'"+text+"'") }):
		return true, false
	case in.holdsNumbers(w.Other), len(w.Names) == 1 && in.nearest(w.Names[0]) != "" && !in.isPlainItem(w.Names[0]):
		return false, false
	case isCapitals(text) && !isCapitals(otherName) && (isKnown || !w.OnLeft):
		return true, false
	case w.OnLeft, isItem && !isKnown, slices.Contains(words, others[len(others)-1]): // as in price <> oldPrice
		return false, false
	case in.seen.fields[fieldPath(in.inputs[w.Names[0]])].hasValue: // a field that a plain name does not read
		return false, false
	}
	isShort := len(words[0]) == 2 && len(otherName) > 3 && !slices.Contains(shortNames, words[0]) && (len(words) == 1 || len(w.Names) > 1)
	isCapitalised := unicode.IsUpper([]rune(text)[0]) && unicode.IsLower([]rune(otherName)[0])
	isCategory := slices.Contains(categories, others[len(others)-1]) && !slices.Contains(categories, words[len(words)-1])
	isRuledOut := isKnown && in.property(w.Names[0]).Types[unavailable] == 0 // else it may be in a payload that cannot be read
	return isRuledOut || isShort || isCapitalised || isCategory, len(words) == 1 && len(text) > 1
}

func (in *inspection) holdsNumbers(name int) bool {
	if p := in.property(name); p.Set > 0 {
		return !slices.ContainsFunc(p.Values, func(value string) bool {
			_, isNumber := selector.Text(strings.Trim(value, "'")).Number()
			return !isNumber
		})
	}
	_, isNumber := in.declaration(name).Example.Number()
	return isNumber
}

func isCapitals(text string) bool {
	return text == strings.ToUpper(text) && text != strings.ToLower(text)
}

var wordOfName = regexp.MustCompile(`\p{Lu}?[\p{Ll}\p{Lo}]+|\p{Lu}+`)

// wordsOf splits order_id, order.id and orderId alike.
func wordsOf(name string) []string {
	words := wordOfName.FindAllString(strings.TrimPrefix(name, "JMS"), -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}
