package payload

import (
	"encoding/json"
	"math/big"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// avro writes the value at an offset, and gives the offset after it. A union is its branch alone.
func (w *jsonWriter) avro(data []byte, i int, t *avroType, depth int) int {
	if depth > maxDepth { // which reading does not check of values that take no bytes
		w.fail(errTooDeep)
	}
	if t.empty {
		if w.empties++; w.empties > len(data)+spareEmpties {
			w.fail(errEmpties)
		}
	}
	if w.err != nil {
		return len(data)
	}
	switch t.kind {
	case avroUnion:
		branch, start := avroIndex(data, i, len(t.branches))
		return w.avro(data, start, t.branches[branch], depth)
	case avroRecord:
		w.object(func() {
			for _, field := range t.fields {
				w.name(field.name)
				i = w.avro(data, i, field.typ, depth+1)
			}
		})
	case avroArray:
		w.array(func() { i = w.avroItems(data, i, t, depth+1) })
	case avroMap:
		w.object(func() { i = w.avroItems(data, i, t, depth+1) })
	default:
		end := skipAvro(data, i, t, depth)
		w.avroScalar(t, data[i:end])
		return end
	}
	return i
}

func (w *jsonWriter) avroItems(data []byte, i int, t *avroType, depth int) int {
	for w.err == nil {
		var count int64
		if count, i = avroBlock(data, i); count == 0 {
			break
		}
		for ; count > 0 && w.err == nil; count-- {
			if t.kind == avroMap {
				var start int
				start, i = avroSpan(data, i)
				w.name(view(data[start:i]))
			}
			i = w.avro(data, i, t.items, depth)
		}
	}
	return i
}

func (w *jsonWriter) avroScalar(t *avroType, data []byte) {
	w.scratch.Reset()
	v := w.scratch.avroScalar(t, data)
	raw, _ := varint(data, 0)
	n, isInteger := unzigzag(raw), t.kind == avroInt || t.kind == avroLong
	unit, isLocal := strings.CutPrefix(t.logical, "local-")
	switch perMilli := unitsPerMilli[unit]; {
	case isInteger && t.logical == "date":
		w.time(v, time.Unix(n*(millisPerDay/millisPerSecond), 0), time.DateOnly)
	case isInteger && perMilli > 0:
		perSecond, layout := perMilli*millisPerSecond, time.RFC3339Nano
		if isLocal {
			layout = localTime
		}
		w.time(v, time.Unix(n/perSecond, n%perSecond*(nanosPerMilli/perMilli)), layout)
	case t.logical == "decimal" && (t.kind == avroBytes || t.kind == avroFixed) && v != selector.Unavailable() && t.scale >= 0 && t.scale < 100:
		if start, _ := avroSpan(data, 0); t.kind == avroBytes {
			data = data[start:]
		}
		w.value(exactDecimal(data, t.scale))
	default:
		w.scalar(v)
	}
}

// exactDecimal keeps the digits that a double would lose.
func exactDecimal(unscaled []byte, scale int64) json.Number {
	n := new(big.Int).SetBytes(unscaled)
	if unscaled[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
	}
	return json.Number(new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(scale), nil)).FloatString(int(scale)))
}
