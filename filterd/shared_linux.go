package filterd

import (
	"os"

	"golang.org/x/sys/unix"
)

// newSharedMemory makes memory that starts with the id. It is in no folder, so a crash leaves nothing behind.
func newSharedMemory(id []byte) (memory *sharedMemory, descriptor int, err error) {
	if descriptor, err = unix.MemfdCreate("filterd", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING); err != nil {
		return nil, 0, os.NewSyscallError("memfd_create", err)
	}
	data, err := prepareSharedMemory(descriptor, id)
	if err != nil {
		_ = unix.Close(descriptor)
		return nil, 0, err
	}
	return &sharedMemory{data: data, free: func() {
		_ = unix.Munmap(data)
		_ = unix.Close(descriptor)
	}}, descriptor, nil
}

// prepareSharedMemory takes every page now and fixes the size, since to touch a missing page ends a process.
func prepareSharedMemory(descriptor int, id []byte) ([]byte, error) {
	if err := unix.Fallocate(descriptor, 0, 0, sharedMemorySize); err != nil {
		return nil, os.NewSyscallError("fallocate", err)
	}
	if _, err := unix.FcntlInt(uintptr(descriptor), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL); err != nil {
		return nil, os.NewSyscallError("fcntl", err)
	}
	if _, err := unix.Pwrite(descriptor, id, 0); err != nil {
		return nil, os.NewSyscallError("pwrite", err)
	}
	data, err := unix.Mmap(descriptor, 0, sharedMemorySize, unix.PROT_READ, unix.MAP_SHARED)
	return data, os.NewSyscallError("mmap", err)
}
