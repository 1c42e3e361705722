//go:build !linux

package filterd

import "errors"

func newSharedMemory([]byte) (memory *sharedMemory, descriptor int, err error) {
	return nil, 0, errors.ErrUnsupported
}
