package client

import (
	"errors"
	"io"
	"sync"
)

// owner closes what it has adopted when it is closed itself.
type owner struct {
	mutex    sync.Mutex
	closed   bool
	children map[io.Closer]struct{}
}

// adopt closes the child and returns ErrClosed if it comes too late.
func (o *owner) adopt(child io.Closer) error {
	o.mutex.Lock()
	closed := o.closed
	if !closed {
		if o.children == nil {
			o.children = map[io.Closer]struct{}{}
		}
		o.children[child] = struct{}{}
	}
	o.mutex.Unlock()
	if closed {
		return errors.Join(ErrClosed, child.Close())
	}
	return nil
}

func (o *owner) release(child io.Closer) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	delete(o.children, child)
}

func (o *owner) isClosed() bool {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.closed
}

func (o *owner) closeAll() (first bool, err error) {
	o.mutex.Lock()
	first, children := !o.closed, o.children
	o.closed, o.children = true, nil
	o.mutex.Unlock()
	for child := range children {
		err = errors.Join(err, child.Close())
	}
	return first, err
}
