package migrate

import "github.com/pulsar-filter/pulsar-filter/selector"

// departure is one way in which Starlight's engine differs from the default dialect. %s in its message is the operand at fault.
type departure struct {
	kind          selector.WarningKind
	message, hint string
}

const (
	typeHint = "have every producer send it with the type that the selector uses"
	textHint = "give it a _jsmtype companion, as a JMS producer does"
)

var (
	tightNot = &departure{selector.Differs, "Starlight's engine binds NOT to the first operand, not to the whole comparison",
		"bracket the comparison: NOT (a = 1)"}
	lineComment = &departure{selector.Differs, `Starlight's engine takes "--" for a comment up to the line's end`,
		"write a comment as /* ... */, and two minus signs with a blank between"}
	integerDivision = &departure{selector.Differs, "Starlight's engine divides integers as doubles: 9 / 2 is 4.5 there, and 4 by default",
		"divide by a double, as in a / 2.0, and both give 4.5"}
	doubleRemainder = &departure{selector.Differs, "Starlight's engine takes a remainder as a double: -4 % 2 is below 0 there, and a long loses digits",
		"keep to small positive integers, and both agree"}
	conversion = &departure{selector.Differs, "Starlight's engine converts a string to the other side's very type, so '2.5' is no match for an int; by default it is read as any number",
		"drop the prefix: by default, text from a producer that is not JMS is read as a number anyway"}
	strictList = &departure{selector.Differs, "INLIST converts nothing in Starlight's engine; by default it compares as = does",
		"use IN, or keep to strings, and both agree"}
	nullArgument = &departure{selector.Differs, "if an argument of %s is NULL, Starlight's engine throws; by default the result is NULL",
		"put IS NOT NULL AND before it"}
	unanswered = &departure{selector.Differs, "if %s gives no answer, Starlight's engine goes no further; by default another clause may settle the selector",
		"put the call last"}
	floatArithmetic = &departure{selector.Differs, "if a value here is a float, Starlight's engine calculates with doubles, and rounds otherwise",
		"send doubles or integers, or make the first step one with a double: 1.0 * a * b"}
	literalWidth = &departure{selector.Differs, "Starlight's engine gives %s another integer type, so the arithmetic overflows at another point",
		"an L does not widen a small literal there: calculate with a double"}
	negatedName = &departure{selector.Differs, "Starlight's engine throws on negating %s if it is a byte or a short",
		"subtract it from zero"}
	nullEqualsNull = &departure{selector.Differs, "in Starlight's engine NULL equals NULL, and a value differs from a NULL on its right; by default both are unknown",
		"add IS NOT NULL for each side"}
	nullOnTheRight = &departure{selector.Differs, "if %s is NULL, Starlight's engine finds the two sides unequal; by default that is unknown",
		"put the literal on the right"}
	nameOnTheRight = &departure{selector.Differs,
		"with %s on the right, Starlight's engine finds no match for a byte or a short, throws on a float against a double, and orders strings",
		"put a literal on the right, or send only ints, longs and doubles"}
	quotedOrder = &departure{selector.Differs, "%s is a time or a number by default, and Starlight's engine orders it as a string",
		"send the value as a number, and compare it with one"}
	timeSpelling  = &departure{selector.DiffersIfUntyped, "if %s has no declared type, two spellings of one time are equal by default, and differ in Starlight's engine", textHint}
	doubledEscape = &departure{selector.Differs, "Starlight's engine misreads a doubled escape character beyond Latin-1",
		`choose an escape in ASCII: ESCAPE '\'`}

	unlikeTypes = &departure{selector.DiffersIfMistyped, "if %s has another type than the other side, <> is true in Starlight's engine and false by default", typeHint}
	notBoolean  = &departure{selector.DiffersIfMistyped, "if %s is no boolean, it is false in Starlight's engine, so NOT of it is true; by default both are unknown", typeHint}

	likeOnNoString       = &departure{selector.DiffersIfMistyped, "if %s is no string, NOT LIKE is true in Starlight's engine and unknown by default", typeHint}
	arithmeticOnNoNumber = &departure{selector.DiffersIfMistyped, "if %s is no number or has no declared type, arithmetic on it throws in Starlight's engine, or joins strings", typeHint}

	textAsNumber  = &departure{selector.DiffersIfUntyped, "if %s has no declared type, it is read as a number by default, and as a string by Starlight's engine", textHint}
	textAsBoolean = &departure{selector.DiffersIfUntyped, "if %s has no declared type, it is read as a boolean by default, and as a string by Starlight's engine", textHint}

	totalOrdering = &departure{selector.DiffersRarely, "in Starlight's engine NaN equals itself and exceeds every number, and -0.0 is below 0",
		"have producers send neither"}
	backtracking = &departure{selector.DiffersRarely, "on a long value that does not match, Starlight's engine may search for this pattern without end",
		"use fewer %"}
)
