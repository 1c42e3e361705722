package javaio

// A map is a stream of Java's object serialisation: the number of entries, then
// each key as block data and its value as an object.

const serialHeader = "\xac\xed\x00\x05"

// The type codes of the Java Object Serialization Specification, section 6.4.
const (
	tcNull           = 0x70
	tcReference      = 0x71
	tcClassDesc      = 0x72
	tcObject         = 0x73
	tcString         = 0x74
	tcArray          = 0x75
	tcBlockData      = 0x77
	tcEndBlockData   = 0x78
	tcBlockDataLong  = 0x7a
	tcLongString     = 0x7c
	tcProxyClassDesc = 0x7d
	tcEnum           = 0x7e
)

const (
	firstHandle    = 0x7e0000 // each class and object takes the next, and a reference names one
	scSerializable = 2
	maxBlockSize   = 1024 // as Java writes them
)

// class is one of the few that a map may hold.
type class struct {
	name       string
	descriptor []byte // all that stands between the name and the parent
	parent     *class
}

var (
	number    = newClass("java.lang.Number", 0x86ac951d0b94e08b, "\x00\x00", nil)
	byteArray = newClass("[B", 0xacf317f8060854e0, "\x00\x00", nil)
)

func newClass(name string, serialVersion uint64, fields string, parent *class) *class {
	descriptor := append(appendNumber(nil, serialVersion, 8), scSerializable)
	return &class{name, append(append(descriptor, fields...), tcEndBlockData), parent}
}

// box describes a class whose one field is a primitive named "value".
func box(name string, serialVersion uint64, typeCode rune, parent *class) *class {
	return newClass("java.lang."+name, serialVersion, "\x00\x01"+string(typeCode)+"\x00\x05value", parent)
}
