package value

// Result is the value of a condition.
type Result uint8

// Only True selects a message, and only False and Unknown rule it out.
const (
	False Result = iota
	True
	Unknown   // SQL's third value
	Undecided // depends on a value that is [Unavailable] or cannot be compared, or on a function that gives no answer
)

func (r Result) String() string {
	return [...]string{"false", "true", "unknown", "undecided"}[r]
}

// MarshalText returns the result's name.
func (r Result) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// ResultOf gives True or False.
func ResultOf(holds bool) Result {
	if holds {
		return True
	}
	return False
}

// Not leaves Unknown and Undecided as they are.
func (r Result) Not() Result {
	if r <= True {
		return r ^ 1
	}
	return r
}

// NotIf is [Result.Not], if asked for.
func (r Result) NotIf(negated bool) Result {
	if negated {
		return r.Not()
	}
	return r
}
