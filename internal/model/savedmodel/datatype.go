package savedmodel

import (
	"encoding/binary"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
)

// A dataType is TensorFlow's number for the type of a tensor's values. All are held as float64.
type dataType uint64

const (
	typeFloat32 dataType = 1
	typeFloat64 dataType = 2
	typeInt32   dataType = 3
	typeInt64   dataType = 9
	typeBool    dataType = 10
)

// An encoding is how a type's values are stored: raw in so many bytes, or listed in a field of a TensorProto.
type encoding struct {
	bytes  int
	list   protowire.Number
	wire   protowire.Type
	decode func(bits uint64) float64
}

var encodings = map[dataType]encoding{
	typeFloat32: {4, 5, protowire.Fixed32Type, func(b uint64) float64 { return float64(math.Float32frombits(uint32(b))) }},
	typeFloat64: {8, 6, protowire.Fixed64Type, math.Float64frombits},
	typeInt32:   {4, 7, protowire.VarintType, func(b uint64) float64 { return float64(int32(b)) }},
	typeInt64:   {8, 10, protowire.VarintType, func(b uint64) float64 { return float64(int64(b)) }},
	typeBool:    {1, 11, protowire.VarintType, func(b uint64) float64 { return truth(b != 0) }},
}

var refusedTypeNames = map[dataType]string{
	4: "uint8", 5: "int16", 6: "int8", 7: "string", 8: "complex64", 14: "bfloat16",
	17: "uint16", 18: "complex128", 19: "float16", 22: "uint32", 23: "uint64",
}

func (t dataType) isFloat() bool { return t == typeFloat32 || t == typeFloat64 }

// convert gives the nearest value of the type, as TensorFlow's Cast does.
func (t dataType) convert(x float64) float64 {
	switch t {
	case typeFloat32:
		return float64(float32(x))
	case typeFloat64:
		return x
	case typeBool:
		return truth(x != 0)
	}
	return math.Trunc(x)
}

func (d *decoder) dataType(f field) dataType {
	t := dataType(f.bits)
	if _, known := encodings[t]; !known {
		name := refusedTypeNames[t]
		if name == "" {
			name = "number " + strconv.FormatUint(f.bits, 10)
		}
		d.fail("the type %s is not supported: use float32 or float64", name)
	}
	return t
}

// decodeRaw fills values from little-endian bytes, and reports whether there were just enough.
func (e encoding) decodeRaw(values []float64, raw []byte) bool {
	if len(raw) != len(values)*e.bytes {
		return false
	}
	var word [8]byte
	for i := range values {
		copy(word[:e.bytes], raw[i*e.bytes:])
		values[i] = e.decode(binary.LittleEndian.Uint64(word[:]))
	}
	return true
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
