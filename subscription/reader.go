package subscription

import "github.com/pulsar-filter/pulsar-filter/batch"

// Reader returns the reader that the last call of [Judge.Entry] left open, so that a
// [batch.Thinner] need not decompress the batch again. It is stale if the answer is Unreadable.
func (j *Judge) Reader() *batch.Reader { return &j.reader }
