package batch

import "github.com/pulsar-filter/pulsar-filter/internal/batch/wire"

// Names is a set of property names that a [Reader] should keep. Most others it
// passes with one table lookup. Names never changes, so readers may share it.
type Names struct {
	buckets [256]*nameLink
	numbers map[string]int
}

type nameLink struct {
	key    wire.NameKey
	next   *nameLink
	number int // or askTheMap
}

const (
	// askTheMap stands for a name that is longer than its key, and for all of a crowded bucket.
	askTheMap = -1
	// longestChain is the length past which hashing the whole name is quicker.
	longestChain = 16
)

// NewNames numbers distinct names by their place in the list.
func NewNames(list []string) *Names {
	n := &Names{numbers: make(map[string]int, len(list))}
	var lengths [len(n.buckets)]int
	for number, name := range list {
		n.numbers[name] = number
		bucket := wire.BucketOf(name)
		if len(name) > wire.KeyedBytes {
			number = askTheMap
		}
		if lengths[bucket]++; lengths[bucket] <= longestChain {
			n.buckets[bucket] = &nameLink{wire.NewNameKey(name), n.buckets[bucket], number}
		} else {
			n.buckets[bucket] = &nameLink{number: askTheMap} // an empty key fits every name
		}
	}
	return n
}
