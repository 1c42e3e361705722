package entrytest

import "slices"

// Chunks writes a stored body as so many entries, each with the given fields.
func Chunks(uuid string, body []byte, count int, fields ...[]byte) (entries [][]byte) {
	for i := range count {
		own := [][]byte{Bytes(26, []byte(uuid)), Varint(27, uint64(count)), Varint(28, uint64(len(body))), Varint(29, uint64(i))}
		entries = append(entries, Frame(body[len(body)*i/count:len(body)*(i+1)/count], slices.Concat(fields, own)...))
	}
	return entries
}
