package harness

import "syscall"

// childAttributes has the kernel end a child whose parent dies without cleaning up, as on a test's timeout.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
