package client

import (
	"math/rand/v2"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// PriorityMapping is how priorities are spread over a topic's partitions, as Starlight does it. It overrides groups.
type PriorityMapping uint8

// The mappings. With two or three partitions the last two are the same.
const (
	IgnorePriority    PriorityMapping = iota
	LinearPriority                    // a tenth of the partitions for each priority
	NonLinearPriority                 // a quarter for those below the default, half for it, a quarter for those above
)

type router func(m *pulsar.ProducerMessage, partitions uint32) int

func (c *Connection) router(o producerOptions) router {
	if mapping := c.config.PriorityMapping; mapping != IgnorePriority {
		return func(m *pulsar.ProducerMessage, partitions uint32) int {
			return mapping.partition(jms.ReadPriority(m.Properties[jms.Priority]), int(partitions), rand.Float64())
		}
	}
	usual := pulsar.NewDefaultRouter(jms.JavaHash, uint(o.batchSize), uint(o.batchBytes), o.batchDelay, o.isUnbatched())
	return func(m *pulsar.ProducerMessage, partitions uint32) int {
		if c.config.StickyTransactions && m.Properties[jms.Transaction] != "" {
			return int(jms.JavaHash(m.Properties[jms.Transaction]) % partitions)
		}
		return usual(m, partitions)
	}
}

// partition takes a chance from 0 up to 1.
func (m PriorityMapping) partition(priority, partitions int, chance float64) int {
	n := float64(partitions)
	var first, width float64
	switch {
	case partitions <= 3 && priority > jms.DefaultPriority:
		first = n - 1
	case partitions == 3 && priority == jms.DefaultPriority:
		first = 1
	case partitions <= 3:
	case m == LinearPriority:
		first, width = float64(priority*partitions/10), n/10
	case priority < jms.DefaultPriority:
		width = n / 4
	case priority == jms.DefaultPriority:
		first, width = float64((partitions+3)/4), n/2
	default:
		first, width = float64((3*partitions+3)/4), n/4
	}
	return min(int(first+chance*width), partitions-1)
}
