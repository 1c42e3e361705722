package starlight

import (
	"github.com/pulsar-filter/pulsar-filter/internal/selector/pattern"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// Starlight turns a pattern into a regular expression that backtracks. A match is found at
// once, but to find that there is none it tries every way to share the value among the %.
const (
	// hopelessSteps is about five seconds of that search, after which the engine counts as never ending.
	hopelessSteps = 1e9
	// maxCounted bounds the pattern's length times the value's, which is the cost of counting the steps.
	maxCounted = 1 << 24
)

// anyRun stands for % in a pattern's symbols.
const anyRun = pattern.BadByte - 1

type likeness struct {
	subject program.Operand
	pattern *pattern.Like
	runs    int    // not counting one at the end, which a search that fails never reaches
	symbols []rune // only with several runs
}

func newLikeness(subject program.Operand, p *pattern.Like) *likeness {
	parts := pattern.SplitLike(nil, []rune(p.Text), p.Escape)
	l := &likeness{subject: subject, pattern: p, runs: len(parts) - 1}
	if l.runs > 0 && len(parts[l.runs]) == 0 {
		l.runs--
	}
	if l.runs > 1 {
		for _, part := range parts {
			l.symbols = append(append(l.symbols, part...), anyRun)
		}
		l.symbols = l.symbols[:len(l.symbols)-1]
	}
	return l
}

func (l *likeness) Test(values []value.Value, slots []int) value.Result {
	switch v := l.subject.Value(values, slots); {
	case v.Kind() <= value.KindUnavailable:
		return program.NoAnswer(v)
	case !v.Kind().IsString():
		return value.False
	case l.pattern.Matches(v.Text()):
		return value.True
	case l.mayBeHopeless(len(v.Text())) && l.isHopeless(v.Text()):
		return value.Undecided
	}
	return value.False
}

// mayBeHopeless counts the ways to place the runs, as if all between them matched anywhere.
func (l *likeness) mayBeHopeless(length int) bool {
	ways := 1.0
	for i := 1; i <= l.runs && ways <= hopelessSteps; i++ {
		ways = ways * float64(length+i) / float64(i)
	}
	return l.runs > 1 && ways > hopelessSteps
}

// isHopeless counts the steps of a search that fails, without taking them.
func (l *likeness) isHopeless(text string) bool {
	if len(text)*len(l.symbols) > maxCounted {
		return true
	}
	ways := make([]float64, len(l.symbols)+1) // in which the search stands before each symbol
	ways[0] = 1
	steps := 0.0
	for _, r := range text {
		for i, symbol := range l.symbols {
			if symbol == anyRun {
				ways[i+1] += ways[i]
			}
			steps += ways[i]
		}
		if steps > hopelessSteps {
			return true
		}
		arriving := 0.0
		for i, symbol := range l.symbols {
			standing := ways[i]
			ways[i], arriving = arriving, 0
			switch symbol {
			case anyRun:
				ways[i] += standing
			case pattern.AnyOne, r:
				arriving = standing
			}
		}
	}
	return false
}

// Backtracks reports whether the engine's search for a pattern may never end.
func Backtracks(p *pattern.Like) bool { return newLikeness(nil, p).runs > 1 }
