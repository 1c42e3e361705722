package subscription

import "github.com/pulsar-filter/pulsar-filter/batch"

// OpenThinner opens a thinner on the batch that the last call of [Judge.Entry] answered, without decompressing
// it again. Do not call it if that answer is Unreadable. The thinner can make copies until the judge's next call.
func (j *Judge) OpenThinner(t *batch.Thinner) error { return t.Open(&j.reader) }
