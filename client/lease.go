package client

import (
	"sync"
	"sync/atomic"
)

// lease keeps a producer or consumer on the broker after the application has
// closed it, for as long as a commit or a listener still needs it.
type lease struct {
	borrowers atomic.Int64 // less one once the application has let go
	once      sync.Once
	end       func()
}

func (l *lease) borrow() { l.borrowers.Add(1) }

// giveBack is called once for each borrow, and once by Close.
func (l *lease) giveBack() {
	if l.borrowers.Add(-1) < 0 {
		l.once.Do(l.end)
	}
}
