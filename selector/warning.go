package selector

// Warning is a remark on a selector that compiles. Its [Error] says where, what, and how to repair it.
type Warning struct {
	Kind WarningKind `json:"kind"`
	Error
}

// WarningKind says what a warning is about. The gravest come first. The kinds' names and their
// relative order are stable, but not their numbers: a later release may put a new kind between two.
type WarningKind uint8

// The kinds from Differs on say on which messages the dialects could answer differently.
const (
	NeverTrue        WarningKind = iota
	Slip                         // it is probably not what was meant
	StarlightRefuses             // so Starlight's Java client cannot parse it either
	DefaultRefuses
	Differs           // even if each property is absent or has a type that fits its use
	DiffersIfMistyped // if a property has another type, such as a string where a number is used
	DiffersIfUntyped  // if a producer that is not JMS sent the message, with [Text] for a number or a boolean
	DiffersRarely     // on values such as NaN and -0.0
)

func (k WarningKind) String() string {
	return [...]string{
		"never-true", "slip", "starlight-refuses", "default-refuses", "differs", "differs-if-mistyped", "differs-if-untyped", "differs-rarely",
	}[k]
}

// MarshalText returns the kind's name.
func (k WarningKind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }
