package selector

// Starlight turns a pattern into a regular expression that backtracks. A match is found at
// once, but to find that there is none it tries every way to share the value among the %.
const (
	// hopelessSteps is about five seconds of that search, after which the engine counts as never ending.
	hopelessSteps = 1e9
	// maxCounted bounds the pattern's length times the value's, which is the cost of counting the steps.
	maxCounted = 1 << 24
)

// anyRun stands for % in a pattern's symbols.
const anyRun = badByte - 1

type starlightLikeness struct {
	likeness
	runs    int    // not counting one at the end, which a search that fails never reaches
	symbols []rune // only with several runs
}

func newStarlightLikeness(subject operand, p *pattern) *starlightLikeness {
	parts := splitPattern(nil, []rune(p.text), p.escape)
	l := &starlightLikeness{likeness: likeness{subject, p}, runs: len(parts) - 1}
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

func (l *starlightLikeness) test(values []Value, slots []int) Result {
	switch v := l.subject.value(values, slots); {
	case v.kind <= kindUnavailable:
		return noAnswer(v)
	case !v.kind.isString():
		return False
	case l.pattern.matches(v.text):
		return True
	case l.mayBeHopeless(len(v.text)) && l.isHopeless(v.text):
		return Undecided
	}
	return False
}

// mayBeHopeless counts the ways to place the runs, as if all between them matched anywhere.
func (l *starlightLikeness) mayBeHopeless(length int) bool {
	ways := 1.0
	for i := 1; i <= l.runs && ways <= hopelessSteps; i++ {
		ways = ways * float64(length+i) / float64(i)
	}
	return l.runs > 1 && ways > hopelessSteps
}

// isHopeless counts the steps of a search that fails, without taking them.
func (l *starlightLikeness) isHopeless(text string) bool {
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
			case anyOne, r:
				arriving = standing
			}
		}
	}
	return false
}
