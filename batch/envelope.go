package batch

import "github.com/pulsar-filter/pulsar-filter/internal/batch/wire"

// Envelope is what an entry's producer says once, for all of its messages.
type Envelope struct {
	ProducerName []byte
	PublishTime  int64 // milliseconds since the Unix epoch
	DeliveryTime int64 // of a delayed message, or 0
}

// Envelope reads the open entry's metadata again, so that only those who ask pay for it.
func (r *Reader) Envelope() (e Envelope) {
	for at := 0; at < len(r.metadata); {
		var f wire.Field
		if at = f.Read(r.metadata, at); at < 0 {
			return Envelope{}
		}
		switch f.Tag {
		case wire.TagProducerName:
			e.ProducerName = f.Bytes(r.metadata, at)
		case wire.TagPublishTime:
			e.PublishTime = int64(f.Value)
		case wire.TagDeliveryTime:
			e.DeliveryTime = int64(f.Value)
		}
	}
	return e
}

// SchemaVersion returns the version of the topic's schema that the open entry was
// written with. It is empty if the producer used none.
func (r *Reader) SchemaVersion() []byte { return r.schemaVersion }
